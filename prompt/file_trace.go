package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"screen/setting"
)

const (
	maxTraceRows   = 2_000_000
	maxTraceBlocks = 32_000_000
	// maxTimestamp admits Unix times in nanoseconds.
	maxTimestamp = 9e18
)

// promptContentKeys are the keys of what a trace cannot send.
var promptContentKeys = slices.Concat(promptKeys, systemKeys, imageKeys, []string{"tools"})

// A Trace is recorded traffic: when each request came, its lengths, and which blocks of its prompt it shared.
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

// traceFields are the fields of a record that make a request. Each layout of traces, such as Mooncake's, has a
// function that finds them, and all share the code that reads them.
type traceFields struct {
	at, input, output, hashIDs field
	// unit is that of at, or 0 if the row does not state it.
	unit time.Duration
	// keys are those of the fields above, and of any that state the unit.
	keys []string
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
	if err := readFile(path, mooncakeColumns, t.add); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf("%s holds no requests; give it rows with %s", path, mooncakeNeeds)
	}
	slices.SortStableFunc(t.rows, func(a, b traceRow) int { return cmp.Compare(a.at, b.at) })
	if err := t.chooseUnit(options); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func (t *Trace) add(r record) error {
	r = t.ignored.flatten(r)
	fields, err := mooncakeFields(r)
	if err != nil {
		return err
	}
	if text := r.get(promptContentKeys...); !text.empty() {
		const problem = "would not be sent, since a trace's prompts are generated"
		return unsendableError{text.name, problem, fmt.Sprint("send the file with ", setting.Dataset)}
	}
	if len(t.rows) > 0 && fields.unit != t.unit {
		return errors.New("the row's timestamp has another unit than the first row's; give all rows one")
	}
	row, err := parseTraceRow(r, fields)
	if err != nil {
		return err
	}
	t.rows, t.unit = append(t.rows, row), fields.unit
	t.blocks += len(row.blocks)
	if len(t.rows) > maxTraceRows || t.blocks > maxTraceBlocks {
		return fmt.Errorf("the trace is over the limit of %d rows or %d hash ids; replay a part of it",
			maxTraceRows, maxTraceBlocks)
	}
	unsent := slices.DeleteFunc(r.without(fields.keys...), field.isOption)
	t.Unsent = withNames(t.Unsent, unsent.names()...)
	return t.addOptions([]byte(row.options.Value()))
}

func parseTraceRow(r record, fields traceFields) (traceRow, error) {
	at, atErr := fields.at.number(maxTimestamp)
	input, inputErr := fields.input.tokens()
	output, outputErr := fields.output.tokens()
	blocks, blocksErr := parseBlocks(fields.hashIDs.structured())
	options, optionsErr := parseOptions(r)
	err := cmp.Or(atErr, inputErr, outputErr, blocksErr, optionsErr, r.checkUnambiguous(fields.keys...))
	if err == nil && len(blocks) > input/blockTokens+2 {
		err = fmt.Errorf("%d hash ids are too many for %d input tokens; give one id for each block of %d tokens",
			len(blocks), input, blockTokens)
	}
	// A request has at least one token each way, and 0 would mean "not given".
	return traceRow{at, max(input, 1), max(output, 1), blocks, unique.Make(string(encodeOptions(options)))}, err
}

func parseBlocks(f field) (blocks []uint64, err error) {
	if f.blank() {
		return nil, nil
	}
	valid := f.IsArray()
	for _, id := range f.ForEach {
		// Ids are compared as text, since a float would round those of 64 bits.
		text := id.Str
		if id.Type == gjson.Number {
			text = strings.TrimSuffix(id.Raw, ".0")
		}
		valid = valid && text != ""
		blocks = append(blocks, xxhash.Sum64String(text))
	}
	if !valid {
		return nil, fmt.Errorf(`"hash_ids" is %.40q; write a list of ids, such as [0, 1, 2]`, f.String())
	}
	return slices.Clone(blocks), nil // The copy has no spare capacity, which millions of rows would add up.
}

func (t *Trace) row(index int) traceRow { return t.rows[uint(index)%uint(len(t.rows))] }

// Len returns the number of requests.
func (t *Trace) Len() int { return len(t.rows) }

// Offset returns how long after the first request the index-th one comes.
func (t *Trace) Offset(index int) time.Duration {
	return time.Duration(math.Round((t.row(index).at - t.rows[0].at) * float64(t.unit)))
}

// Longest returns the most input and output tokens that one request has.
func (t *Trace) Longest() (tokens int) {
	for _, row := range t.rows {
		tokens = max(tokens, row.input+row.output)
	}
	return tokens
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
