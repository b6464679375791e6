//go:build unix

package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file does for action.yml what a GitHub runner would.

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

type step struct {
	ID, Run string
	Dir     string `yaml:"working-directory"`
	Env     map[string]string
}

func loadAction() (a action, err error) {
	content, err := os.ReadFile("../action.yml")
	if err != nil {
		return a, err
	}
	err = yaml.Unmarshal(content, &a)
	return a, err
}

func (a action) step(id string) step {
	for _, s := range a.Runs.Steps {
		if s.ID == id {
			return s
		}
	}
	return step{Run: "echo action.yml has no step " + id + "; exit 99"}
}

// expand replaces the expressions that name an input.
func (a action) expand(text string, with map[string]string) string {
	var pairs []string
	for name, input := range a.Inputs {
		value, given := with[name]
		if !given {
			value = input.Default
		}
		pairs = append(pairs, "${{ inputs."+name+" }}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (a action) environment(s step, with map[string]string) (env []string) {
	for name, value := range s.Env {
		env = append(env, name+"="+a.expand(value, with))
	}
	return env
}

// command has the options that `shell: bash` stands for.
func (s step) command() []string {
	return []string{"bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", s.Run}
}

func runBuildStep(runnerTemp string) error {
	a, err := loadAction()
	if err != nil {
		return err
	}
	root, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	build := a.step("build")
	cmd := exec.Command("bash", build.command()[1:]...)
	cmd.Dir = runnerTemp
	cmd.Env = append(os.Environ(), a.environment(build, nil)...)
	cmd.Env = append(cmd.Env, "GITHUB_ACTION_PATH="+root, "RUNNER_TEMP="+runnerTemp)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the action's build step: %w\n%s", err, output)
	}
	return nil
}

// An outcome is what a workflow sees of the action.
type outcome struct {
	code         int
	log, summary string
	outputs      map[string]string
}

func (s *sandbox) runAction(with map[string]string) (o outcome) {
	s.Helper()
	a, err := loadAction()
	if err != nil {
		s.Fatal(err)
	}
	temp, ab := s.TempDir(), a.step("ab")
	outputs, summary := filepath.Join(temp, "outputs"), filepath.Join(temp, "summary")
	s.must("touch", outputs, summary)
	s.must("ln", "-s", program, temp)
	s.env = append(s.env, "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+outputs, "GITHUB_STEP_SUMMARY="+summary)
	s.env = append(s.env, a.environment(ab, with)...)
	s.dir = filepath.Join(s.dir, a.expand(ab.Dir, with))

	o.log, o.code = s.run(ab.command()...)
	o.summary, o.outputs = read(s.T, summary), map[string]string{}
	for line := range strings.Lines(read(s.T, outputs)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		for name, output := range a.Outputs {
			if output.Value == "${{ steps.ab.outputs."+key+" }}" {
				o.outputs[name] = value
			}
		}
	}
	return o
}
