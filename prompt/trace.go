package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

const (
	maxTraceRows   = 2_000_000
	maxTraceBlocks = 32_000_000
	// maxTimestamp, in milliseconds, admits Unix times and fits a time.Duration.
	maxTimestamp = 9e12
)

var traceColumns = []string{"timestamp"}

// A Trace is recorded traffic in the Mooncake format: when each request came,
// its lengths, and which blocks of its prompt it shared with others.
type Trace struct {
	rows   []traceRow
	blocks int
}

type traceRow struct {
	milliseconds  float64
	input, output int
	blocks        []uint64
}

// OpenTrace reads a trace and sorts it by time.
func OpenTrace(path string) (*Trace, error) {
	t := &Trace{}
	if err := readFile(path, traceColumns, t.add); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf(`%s holds no requests; give it rows with "timestamp", "input_length" and "output_length"`, path)
	}
	slices.SortStableFunc(t.rows, func(a, b traceRow) int { return cmp.Compare(a.milliseconds, b.milliseconds) })
	return t, nil
}

func (t *Trace) add(r record) error {
	at, input, output := r.get("timestamp"), r.get("inputlength", "inputtokens"), r.get("outputlength", "outputtokens")
	if at.blank() || input.blank() || output.blank() {
		return errors.New(`a row of a trace needs "timestamp" in milliseconds, "input_length" and "output_length"; add what is missing, or send prompts with --dataset`)
	}
	var row traceRow
	var errs [5]error
	row.milliseconds, errs[0] = at.number(maxTimestamp)
	row.input, errs[1] = input.tokens()
	row.output, errs[2] = output.tokens()
	row.blocks, errs[3] = parseBlocks(r.get("hashids").structured())
	errs[4] = r.unambiguous(at.key, input.key, output.key, "hashids")
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if len(row.blocks) > row.input/blockTokens+2 {
		return fmt.Errorf("%d hash ids are too many for %d input tokens; give one id for each block of %d tokens", len(row.blocks), row.input, blockTokens)
	}
	// A request has at least one token each way, and 0 would mean "not given".
	row.input, row.output = max(row.input, 1), max(row.output, 1)
	if t.blocks += len(row.blocks); len(t.rows) == maxTraceRows || t.blocks > maxTraceBlocks {
		return fmt.Errorf("the trace is over the limit of %d rows or %d hash ids; replay a part of it", maxTraceRows, maxTraceBlocks)
	}
	t.rows = append(t.rows, row)
	return nil
}

func parseBlocks(f field) ([]uint64, error) {
	if f.blank() {
		return nil, nil
	}
	var blocks []uint64
	valid := f.IsArray()
	for _, id := range f.ForEach {
		// Ids are compared as text, since a float would round those of 64 bits.
		text := id.Str
		if id.Type == gjson.Number {
			text = strings.TrimSuffix(id.Raw, ".0")
		}
		blocks, valid = append(blocks, xxhash.Sum64String(text)), valid && text != ""
	}
	if !valid {
		return nil, fmt.Errorf(`"hash_ids" is %.40q; write a list of ids, such as [0, 1, 2]`, f.String())
	}
	return slices.Clone(blocks), nil
}

func (t *Trace) row(index int) traceRow { return t.rows[uint(index)%uint(len(t.rows))] }

// Len returns the number of requests.
func (t *Trace) Len() int { return len(t.rows) }

// Offset returns how long after the first request the index-th one comes.
func (t *Trace) Offset(index int) time.Duration {
	return time.Duration(math.Round((t.row(index).milliseconds - t.rows[0].milliseconds) * float64(time.Millisecond)))
}

// Longest returns the most input and output tokens that one request has.
func (t *Trace) Longest() int {
	longest := 0
	for _, row := range t.rows {
		longest = max(longest, row.input+row.output)
	}
	return longest
}

// Digest identifies the requests, whatever their format and encoding.
func (t *Trace) Digest() string {
	d := newDigest()
	for i, row := range t.rows {
		d.numbers(int(t.Offset(i)), row.input, row.output, len(row.blocks))
		for _, id := range row.blocks {
			d.numbers(int(id))
		}
	}
	return d.String()
}
