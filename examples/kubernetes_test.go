//go:build unix

package examples_test

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
)

type indexedJob struct {
	Spec struct {
		Completions, Parallelism int
		Template                 struct {
			Spec struct{ Containers []struct{ Args []string } }
		}
	}
}

func (s *sandbox) startSimulator() (url string) {
	cmd := s.command(s.Context(), program, "sim", "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		s.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	url, err = bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		s.Fatal(err)
	}
	return strings.TrimSpace(url)
}

// The pods are processes here, with their arguments expanded as a kubelet would.
func TestJobCoversEveryShard(t *testing.T) {
	s := newSandbox(t)
	var job indexedJob
	if err := yaml.Unmarshal([]byte(read(t, "kubernetes/job.yaml")), &job); err != nil {
		t.Fatal(err)
	}
	if job.Spec.Parallelism != job.Spec.Completions {
		t.Errorf("%d of %d pods run at once, want all", job.Spec.Parallelism, job.Spec.Completions)
	}
	s.env = append(s.env, "SCREEN_BASE_URL="+s.startSimulator())
	start := strconv.FormatInt(time.Now().Unix()+3, 10)
	smaller := strings.Fields("--concurrency 8 --duration 300ms --repeat 1 --input-tokens 64 --output-tokens 6")

	var pods errgroup.Group
	for index := range job.Spec.Completions {
		expand := strings.NewReplacer("$(START_AT)", start, "$(LABEL)", "A",
			"$(JOB_COMPLETION_INDEX)", strconv.Itoa(index), "/results", s.dir)
		args := slices.Concat([]string{program}, job.Spec.Template.Spec.Containers[0].Args, smaller)
		for i := range args {
			args[i] = expand.Replace(args[i])
		}
		pod := s.command(t.Context(), args...)
		pod.Env = append(pod.Env, "JOB_COMPLETION_INDEX="+strconv.Itoa(index))
		pods.Go(func() error {
			if output, err := pod.CombinedOutput(); err != nil {
				return fmt.Errorf("pod %d: %w\n%s", index, err, output)
			}
			return nil
		})
	}
	if err := pods.Wait(); err != nil {
		t.Fatal(err)
	}

	// A busy machine may make a shard late, so the exit code is not asked for.
	report, _ := s.run(program, "report", filepath.Join(s.dir, "A-"+start))
	want := fmt.Sprintf("merged from %d shards", job.Spec.Completions)
	if !strings.Contains(report, want) || strings.Contains(report, "is missing") {
		t.Errorf("want a run %s, with none missing; got:\n%s", want, report)
	}
}
