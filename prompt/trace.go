package prompt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

const (
	maxTraceRows   = 2_000_000
	maxTraceBlocks = 32_000_000
	// maxTimestamp admits Unix times in nanoseconds.
	maxTimestamp = 9e18
)

var (
	traceColumns  = append([]string{"timestamp"}, slices.Sorted(maps.Keys(timeColumns))...)
	contentOfRows = slices.Concat(promptKeys, systemKeys, imageKeys, []string{"tools"})
)

// A Trace is recorded traffic in the Mooncake format: when each request came,
// its lengths, and which blocks of its prompt it shared with others.
type Trace struct {
	Needs
	// UnitAssumed says that timestamps were taken for milliseconds, as nothing states their unit.
	UnitAssumed bool

	ignored ignoreList
	unit    time.Duration
	rows    []traceRow
	blocks  int
}

type traceRow struct {
	at            float64 // in the trace's unit
	input, output int
	blocks        []uint64
	// options are shared between rows, of which there may be millions.
	options unique.Handle[string]
}

// TraceOptions say how to read a trace.
type TraceOptions struct {
	// Unit is one of TimeUnits, or empty to go by the file.
	Unit string
	// Speed is the factor by which the trace will be replayed faster; 0 is 1.
	Speed float64
	// Ignore names fields to leave out.
	Ignore []string
}

// OpenTrace reads a trace and sorts it by time.
func OpenTrace(path string, options TraceOptions) (*Trace, error) {
	t := &Trace{ignored: options.Ignore}
	if err := readFile(path, traceColumns, t.add); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf(`%s holds no requests; give it rows with "timestamp", "input_length" and "output_length"`, path)
	}
	slices.SortStableFunc(t.rows, func(a, b traceRow) int { return cmp.Compare(a.at, b.at) })
	if err := t.settleUnit(options); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func (t *Trace) settleUnit(options TraceOptions) error {
	given := parseUnit(options.Unit)
	if given != 0 && t.unit != 0 && given != t.unit {
		return fmt.Errorf("the file gives its timestamps in %s, not %s; leave --trace-unit out",
			unitNames[t.unit][0], options.Unit)
	}
	t.UnitAssumed = given == 0 && t.unit == 0
	t.unit = cmp.Or(given, t.unit, time.Millisecond)
	if t.UnitAssumed {
		if err := checkMilliseconds(t.rows, cmp.Or(options.Speed, 1)); err != nil {
			return err
		}
	}
	if span := t.rows[len(t.rows)-1].at - t.rows[0].at; span*float64(t.unit) > maxTimestamp {
		return errors.New("the timestamps span centuries; check their unit, and --trace-unit")
	}
	return nil
}

func (t *Trace) add(r record) error {
	r = t.ignored.open(r)
	at, unit, err := timestamp(r)
	input, output := r.get("inputlength", "inputtokens"), r.get("outputlength", "outputtokens")
	switch text := r.get(contentOfRows...); {
	case err != nil:
		return err
	case at.blank() || input.blank() || output.blank():
		return errors.New(`a row of a trace needs "timestamp", "input_length" and "output_length"; ` +
			`add what is missing, or send prompts with --dataset`)
	case !text.empty():
		return text.unsendable("would not be sent, since a trace's prompts are generated",
			"send the file with --dataset")
	case len(t.rows) > 0 && unit != t.unit:
		return errors.New("the row's timestamp has another unit than the first row's; give all rows one")
	}
	t.unit = unit
	var row traceRow
	var options map[string]json.RawMessage
	var errs [6]error
	row.at, errs[0] = at.number(maxTimestamp)
	row.input, errs[1] = input.tokens()
	row.output, errs[2] = output.tokens()
	row.blocks, errs[3] = parseBlocks(r.get("hashids").structured())
	options, errs[4] = parseOptions(r)
	errs[5] = r.unambiguous(at.key, input.key, output.key, "hashids")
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
	encoded := encodeOptions(options)
	row.options = unique.Make(string(encoded))
	t.rows = append(t.rows, row)
	unread := r.without(at.key, input.key, output.key, "hashids", "timestampunit", "timeunit")
	t.Unsent = withNames(t.Unsent, slices.DeleteFunc(unread, field.isOption).names()...)
	return t.addOptions(encoded)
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
	return time.Duration(math.Round((t.row(index).at - t.rows[0].at) * float64(t.unit)))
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
		if options := row.options.Value(); options != "" {
			d.text(options)
		}
	}
	return d.String()
}
