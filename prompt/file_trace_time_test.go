package prompt

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"screen/setting"
)

func openTimes(t *testing.T, column, times string, options TraceOptions) (*Trace, error) {
	t.Helper()
	file := column + ",input_length,output_length\n"
	for at := range strings.FieldsSeq(times) {
		file += at + ",100,5\n"
	}
	return OpenTrace(writeFile(t, "x.csv", file), options)
}

func TestTimestampsAreReadInTheirUnit(t *testing.T) {
	for _, c := range []struct {
		column, times string
		options       TraceOptions
		want          time.Duration
	}{
		{"timestamp", "0 50 100", TraceOptions{}, 100 * time.Millisecond},
		{"timestamp", "0 100.5 200", TraceOptions{Speed: 100}, 200 * time.Millisecond},
		{"timestamp", "7 7 7", TraceOptions{}, 0},
		{"timestamp", "1740816000000 1740816000002", TraceOptions{}, 2 * time.Millisecond},
		{"timestamp", "0 600000", TraceOptions{Speed: 100}, 10 * time.Minute},
		{"timestamp", "0 0.5 1", TraceOptions{Speed: 0.001}, time.Millisecond},
		{"timestamp", "0 1 2", TraceOptions{Unit: "ms"}, 2 * time.Millisecond},
		{"timestamp", "1740816000.25 1740816002.25", TraceOptions{Unit: "s"}, 2 * time.Second},
		{"timestamp_s", "0 100", TraceOptions{}, 100 * time.Second},
		{"Time (seconds)", "0.5 2", TraceOptions{Unit: "s"}, 1500 * time.Millisecond},
		{"timestamp_ms", "0 1", TraceOptions{}, time.Millisecond},
		{"timestampUs", "0 1500", TraceOptions{}, 1500 * time.Microsecond},
		{"timestamp_ns", "1740816000000000000 1740816002000000000", TraceOptions{}, 2 * time.Second},
		{"timestamps", "0 100", TraceOptions{}, 100 * time.Millisecond},
	} {
		trace, err := openTimes(t, c.column, c.times, c.options)
		if err != nil {
			t.Errorf("%+v: got %v, want no error", c, err)
		} else if got := trace.Offset(trace.Len() - 1); got != c.want {
			t.Errorf("%s %s: got a span of %v, want %v", c.column, c.times, got, c.want)
		}
	}
}

func TestTimestampsInDoubtAreRefused(t *testing.T) {
	busy := ""
	for i := range 10_000 {
		busy += fmt.Sprint(i/3, " ")
	}
	for times, likely := range map[string]string{
		"500.25 500.75 501.25": " seconds", "0 1 3 4": " seconds", "0.1 12.7 31.2": " seconds", busy: " seconds",
		"0 10 20 35 60": " seconds", "0 25.5 61.2 80.7": " seconds", "0 30 60 90 120": " seconds",
		"1740816000 1740816600": "Unix times in seconds", "0 500000 900000": "microseconds",
		"1740816000000000 1740816000500000": "microseconds", "1740816000000000000 1740816002000000000": "nanoseconds",
	} {
		_, err := openTimes(t, "timestamp", times, TraceOptions{})
		checkError(t, err, "x.csv", likely, setting.TraceUnit.String())
	}
	_, err := openTimes(t, "timestamp_s", "0 1", TraceOptions{Unit: "ms"})
	checkError(t, err, "in s, not ms")
	const twoUnits = "timestamp,time_unit,timeUnit,input_length,output_length\n0,s,ms,9,1\n"
	_, err = OpenTrace(writeFile(t, "x.csv", twoUnits), TraceOptions{})
	checkError(t, err, "two different values", "timeUnit")
}

func TestBriefMooncakeTraceIsInMilliseconds(t *testing.T) {
	const file = "timestamp,input_length,output_length,hash_ids\n0,9,1,[1]\n10,9,1,[1]\n20,9,1,[2]\n"
	checkNear(t, "span", int(mustOpenTrace(t, "x.csv", file).Offset(2).Milliseconds()), 20, 0)
}

func TestTraceRowsSendTheirOptionsAndRefuseText(t *testing.T) {
	const row = `{"timestamp":0,"input_length":100,"output_length":5,`
	trace := mustOpenTrace(t, "x.jsonl", row+`"model":"lora","user_id":3}`)
	if got := strings.Join(trace.Unsent, " "); got != "user_id" {
		t.Errorf("got the unsent fields %q, want user_id", got)
	}
	round, err := wordSizer().Replay(trace, 1)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(mustPrompt(t, round("T"), 0, "").Options), `{"model":"lora"}`; got != want {
		t.Errorf("got the options %s, want %s", got, want)
	}
	_, err = OpenTrace(writeFile(t, "x.jsonl", row+`"text_input":"q"}`), TraceOptions{})
	checkError(t, err, setting.Dataset.String(), adviceToIgnore("text_input"))
}
