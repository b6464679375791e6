package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"screen/result"
	"screen/runfile"
)

func servingLine(fields string) string {
	return `{"duration":1,"completed":8,"total_output_tokens":80,` + fields + "}\n"
}

func newReader() *runfile.Reader { return runfile.NewReader(runfile.RoundsOnly) }

// readLines reads one line for each set of fields, and returns the runs as "label: rounds".
func readLines(t *testing.T, r *runfile.Reader, fields ...string) (runs []*result.Run, described []string) {
	t.Helper()
	var text string
	for _, f := range fields {
		text += servingLine(f)
	}
	runs, err := r.Read(strings.NewReader(text), "input")
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range runs {
		described = append(described, fmt.Sprintf("%s: %d", run.Label, len(run.Rounds)))
	}
	return runs, described
}

func TestImportKeepsSetUpsApart(t *testing.T) {
	for _, c := range []struct{ lines, want []string }{
		{
			[]string{`"engine":"north"`, `"engine":"south"`, `"engine":"north"`},
			[]string{"vllm engine=north: 2", "vllm engine=south: 1"},
		},
		{[]string{`"tp":1,"z":1`, `"tp":2,"z":2`}, []string{"vllm tp=1: 1", "vllm tp=2: 1"}},
		{[]string{`"share":0.85`, `"failed":0`}, []string{"vllm share=0.85: 1", "vllm share=: 1"}},
		{
			[]string{`"server_info":{"tp_size":1}`, `"server_info":{"tp_size":2}`},
			[]string{"vllm tp_size=1: 1", "vllm tp_size=2: 1"},
		},
		{
			[]string{`"model_id":"Qwen/Qwen2.5-7B-Instruct"`, `"model_id":"m"`},
			[]string{"vllm model_id=Qwen/Qwen2.5-7B-Instruct: 1", "vllm model_id=m: 1"},
		},
		{
			[]string{`"request_rate":5,"num_prompts":8`, `"request_rate":5,"num_prompts":800`},
			[]string{"vllm num_prompts=8: 1", "vllm num_prompts=800: 1"},
		},
		{[]string{`"gpus":[0]`, `"gpus":[0,1]`}, []string{"vllm gpus=#1: 1", "vllm gpus=#2: 1"}},
		{[]string{`"gpu_ids":[0]`, `"gpu_ids":[1]`}, []string{"vllm gpu_ids=#1: 1", "vllm gpu_ids=#2: 1"}},
		{[]string{`"model":{"id":"a"}`, `"model":{"id":"b"}`}, []string{"vllm id=a: 1", "vllm id=b: 1"}},
		{[]string{`"run":"old"`, `"run":"new"`}, []string{"vllm run=old: 1", "vllm run=new: 1"}},
		{
			[]string{`"request_rate":5,"batch_size":"4"`, `"request_rate":5,"batch_size":"8"`},
			[]string{"vllm batch_size=4: 1", "vllm batch_size=8: 1"},
		},
		{
			[]string{`"max_concurrency":4,"concurrency":4`, `"max_concurrency":8,"concurrency":8`},
			[]string{"vllm: 2"},
		},
		{[]string{`"new":[1,2,3,4,5,6,7,8]`, `"new":[2,2,3,4,5,6,7,8]`}, []string{"vllm: 2"}},
		{[]string{`"request_rate":1,"num_prompts":8`, `"request_rate":5,"num_prompts":40`}, []string{"vllm: 2"}},
		{[]string{
			`"date":"20250101","run_number":0,"p90_itl_ms":1,"new":0.123456789,` +
				`"ttfts":[1],"server_info":{"random_seed":1}`,
			`"date":"20250102","run_number":1,"p90_itl_ms":2,"new":0.987654321,` +
				`"ttfts":[2],"server_info":{"random_seed":2}`,
		}, []string{"vllm: 2"}},
	} {
		if _, got := readLines(t, newReader(), c.lines...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.lines, got, c.want)
		}
	}
}

func TestImportPoolsRepeatsWithTheirOwnIDs(t *testing.T) {
	for name := range strings.FieldsSeq(`run run_id runId job_id SLURM_JOB_ID uuid seed result_filename output_file
		started_at end_time timestamp_utc`) {
		_, got := readLines(t, newReader(), fmt.Sprintf(`%q:"1"`, name), fmt.Sprintf(`%q:"2"`, name))
		if want := []string{"vllm: 2"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestImportMakesCellsOfStatedDatasetsAndLengths(t *testing.T) {
	for want, lines := range map[string][]string{
		"c=8 random #0 8/8; c=8 sharegpt #0 8/8":          {`"dataset_name":"random"`, `"dataset_name":"sharegpt"`},
		"c=8 in=100 #0 8/8; c=8 in=110 #0 8/8":            {`"input_len":"100"`, `"input_len":"110"`},
		"c=8 out=10 #0 8/8; c=8 out=10 #1 8/8":            {`"random_output_len":10`, `"output_len":10`},
		"c=8 in=9 out=10 #0 8/8; c=8 in=9 out=100 #0 8/8": {`"input_len":9`, `"input_len":9,"total_output_tokens":800`},
	} {
		runs, _ := readLines(t, newReader(), lines...)
		if len(runs) != 1 || importedRounds(runs[0]) != want {
			t.Errorf("%s: got %d runs, and %s; want one, and %s", lines, len(runs), importedRounds(runs[0]), want)
		}
	}
}

func TestSetUpsOfSeparateFilesGetOtherLabels(t *testing.T) {
	r := newReader()
	first, _ := readLines(t, r, `"engine":"north","tp":1`, `"engine":"south","tp":1`)
	second, _ := readLines(t, r, `"engine":"north","tp":2`)
	third, _ := readLines(t, r, `"engine":"north","tp":2`)
	runs := slices.Concat(first, second, third)
	r.LabelSetups(runs)
	for i, want := range []string{"north tp=1", "south tp=1", "north tp=2", "north tp=2"} {
		want = "vllm engine=" + want
		if runs[i].Label != want {
			t.Errorf("got %q, want %q", runs[i].Label, want)
		}
	}
}

func TestSetUpsShowNoKeys(t *testing.T) {
	for _, form := range []string{
		`"api_key":"%s"`, `"server_info":{"admin_api_key":"%s"}`, `"command":"serve --api-key %s"`,
		`"url":"https://%s@host"`, `"note":"Zx81Qp02Lm77%s"`, `"hf_token":"%[1]s","about":"%[1]s"`,
	} {
		runs, got := readLines(t, newReader(), fmt.Sprintf(form, "hunter1"), fmt.Sprintf(form, "hunter2"))
		var written strings.Builder
		for _, run := range runs {
			if err := runfile.WriteSummary(&written, run); err != nil {
				t.Fatal(err)
			}
		}
		if len(got) != 2 || got[0] == got[1] || strings.Contains(written.String(), "hunter") {
			t.Errorf("%s: got %q, want two labels and no key", form, got)
		}
	}
}
