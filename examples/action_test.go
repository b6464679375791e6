//go:build unix

package examples_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var annotation = regexp.MustCompile(`(?m)^::(\w+) `)

func TestActionOutcomes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, head, args, strict string
		code                     int
		verdict, level, logged   string
	}{
		{"unchanged", fastServer, quick, "true", 0, "pass", "", "PASS"},
		{"slower", slowServer, quick, "", 1, "regression", "error", "REGRESSION"},
		{"noise", fastServer, tooFine, "", 0, "inconclusive", "warning", "INCONCLUSIVE"},
		{"noise and strict", fastServer, tooFine + " --allow-inconclusive", "true",
			3, "inconclusive", "error", "INCONCLUSIVE"},
		{"too little evidence", fastServer, tooShort + " --allow-inconclusive", "",
			3, "inconclusive", "error", "INCONCLUSIVE"},
		{"head does not start", brokenServer, quick, "", 2, "error", "error", "the server ended"},
		{"no head", "", quick, "", 2, "error", "error", "Set both base and head"},
		{"unknown flag", fastServer, "--nonsense", "", 2, "error", "error", "--nonsense"},
		{"open quote", fastServer, "--prompt 'hello", "", 2, "error", "error", "open quote"},
		{"mistyped strict", fastServer, quick, "yes", 2, "error", "error", "true or false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			with := map[string]string{"base": fastServer, "head": c.head, "args": c.args}
			if c.strict != "" {
				with["strict"] = c.strict
			}
			got := newSandbox(t).runAction(with)
			level := ""
			if match := annotation.FindStringSubmatch(got.log); match != nil {
				level = match[1]
			}
			verdict := got.outputs["verdict"]
			if got.code != c.code || verdict != c.verdict || level != c.level || !strings.Contains(got.log, c.logged) {
				t.Fatalf("exit %d, verdict %q, annotation %q; want %d, %q, %q and %q in the log:\n%s",
					got.code, verdict, level, c.code, c.verdict, c.level, c.logged, got.log)
			}
			if c.verdict == "error" {
				return
			}
			if strings.Count(got.summary, c.logged) != 1 {
				t.Errorf("got the job summary %q, want it to say %s once", got.summary, c.logged)
			}
			page := read(t, filepath.Join(got.outputs["results"], "report.html"))
			if !strings.Contains(page, "</html>") {
				t.Errorf("report.html is %.200q, want a whole page", page)
			}
		})
	}
}

func TestActionPassesArgsAsWritten(t *testing.T) {
	s := newSandbox(t)
	s.must("mkdir", "sub folder")
	s.write("sub folder/team.yaml", "b-label: from a file\n")
	const label = `two words; $(echo x) $HOME * "q"`
	got := s.runAction(map[string]string{
		"base": fastServer, "head": fastServer, "working-directory": "sub folder",
		"args": tooShort + "\n--config team.yaml\n--a-label '" + label + "'\n",
	})
	if !strings.Contains(got.log, "A: "+label) || !strings.Contains(got.log, "B: from a file") {
		t.Errorf("want the labels %q and %q in the log:\n%s", label, "from a file", got.log)
	}
}

func TestActionNeedsNoArgs(t *testing.T) {
	got := newSandbox(t).runAction(map[string]string{"base": brokenServer, "head": brokenServer})
	if !strings.Contains(got.log, "the server ended") {
		t.Errorf("want ab to get as far as a launch, which fails; the log is:\n%s", got.log)
	}
}

func TestActionInterpolatesNothingIntoScripts(t *testing.T) {
	a, err := loadAction()
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range a.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("step %q has an expression in its script; pass it through env", step.ID)
		}
	}
}
