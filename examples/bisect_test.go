//go:build unix

package examples_test

import (
	"strings"
	"testing"
)

func (s *sandbox) bisectCommand(build, server, flags string) []string {
	return append([]string{absolute(s.T, "bisect.sh"), build, fastServer, server}, strings.Fields(flags)...)
}

func (s *sandbox) commit(message string) string {
	s.must("git", "add", ".")
	s.must("git", "-c", "user.name=test", "-c", "user.email=test@example.com",
		"commit", "--allow-empty", "-m", message)
	return s.must("git", "rev-parse", "HEAD")
}

func TestBisectFindsTheSlowCommitPastABrokenOne(t *testing.T) {
	s := newSandbox(t)
	s.must("git", "init")
	var commits []string
	// Bisection tries the broken build first: it is the middle one.
	for _, c := range []struct{ build, delay string }{
		{"true", "200ms"}, {"true", "200ms"}, {"true", "200ms"}, {"false", "200ms"},
		{"true", "200ms"}, {"true", "1s"}, {"true", "1s"},
	} {
		s.write("build.sh", c.build)
		s.write("delay", c.delay)
		commits = append(commits, s.commit("a change"))
	}
	s.must("git", "bisect", "start", "HEAD", commits[0])
	judge := s.bisectCommand("sh build.sh", `llm-screen sim --port {port} --first-token "$(cat delay)"`, quick)
	output := s.must(append([]string{"git", "bisect", "run"}, judge...)...)
	if got := s.must("git", "rev-parse", "refs/bisect/bad"); got != commits[5] {
		t.Errorf("blamed %s, want %s:\n%s", got, commits[5], output)
	}
	if log := s.must("git", "bisect", "log"); !strings.Contains(log, "git bisect skip "+commits[3]) {
		t.Errorf("want the broken build %s skipped in:\n%s", commits[3], log)
	}
}

func TestBisectBlamesNothingWithoutAVerdict(t *testing.T) {
	t.Parallel()
	const skip, abort = 125, 255
	for _, c := range []struct {
		name, build, server, flags, program string
		want                                int
		logged                              string
	}{
		{"server does not start", "true", brokenServer, quick, "", skip, "the server ended"},
		{"inconclusive", "true", fastServer, tooShort + " --allow-inconclusive", "", skip, "INCONCLUSIVE"},
		{"interrupted build", "echo building; exit 130", fastServer, quick, "", abort, "building"},
		{"unknown flag", "true", fastServer, "--nonsense", "", abort, "--nonsense"},
		{"no program", "true", fastServer, quick, "./missing", abort, "SCREEN_BIN"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSandbox(t)
			s.env = append(s.env, "SCREEN_BIN="+c.program)
			s.must("git", "init")
			s.commit("a change")
			output, code := s.run(s.bisectCommand(c.build, c.server, c.flags)...)
			if code != c.want || !strings.Contains(output, c.logged) {
				t.Errorf("exit %d; want %d and %q in:\n%s", code, c.want, c.logged, output)
			}
		})
	}
}
