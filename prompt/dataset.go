package prompt

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// maxSampleBytes bounds the rows that a Dataset holds.
	maxSampleBytes = 32 << 20
	// rowBytes and messageBytes are what rows and messages take besides their text.
	rowBytes, messageBytes = 128, 64
)

// A Dataset is a user's file of prompts. Of a large file it holds an even
// sample, which depends on the content alone.
type Dataset struct {
	rows   int
	digest digest

	sample      []sampledRow
	sampleBytes int
	// The sample holds the rows with at least this rank; each step halves it.
	minRank int
}

type sampledRow struct {
	row
	rank, bytes int
}

// OpenDataset reads and checks the whole file.
func OpenDataset(path string) (*Dataset, error) {
	d := &Dataset{digest: newDigest()}
	if err := readFile(path, promptKeys, d.add); err != nil {
		return nil, err
	}
	if d.rows == 0 {
		return nil, fmt.Errorf("%s holds no prompts; give it a row with a user's text", path)
	}
	return d, nil
}

func (d *Dataset) add(r record) error {
	if list := r.get("data", "prompts", "rows", "examples"); list.IsArray() && !r.has(promptKeys...) {
		return d.addList(list)
	}
	parsed, err := parseRow(r)
	if err == nil && parsed.single.messages != nil {
		d.addRow(parsed)
	}
	return err
}

// addList adds the rows that an object wraps.
func (d *Dataset) addList(list field) error {
	for number, value := range list.ForEach {
		if r := newRecord(value); !r.blank() {
			if err := d.add(r); err != nil {
				return fmt.Errorf("entry %d of %q: %w", number.Int()+1, list.name, err)
			}
		}
	}
	return nil
}

func (d *Dataset) addRow(parsed row) {
	d.digest.numbers(len(parsed.single.messages), len(parsed.followUps), parsed.single.outputTokens, parsed.opening.outputTokens)
	d.digest.text(string(parsed.tools))
	size := rowBytes + len(parsed.tools)
	lists := [][]Message{parsed.single.messages, parsed.followUps, parsed.opening.messages}
	for _, messages := range lists[:2] { // The opening is part of the single request.
		for _, m := range messages {
			d.digest.text(m.Role, m.Text, string(m.Raw))
		}
	}
	rank := 64 // The first row always stays, so that the sample is never empty.
	if d.rows > 0 {
		rank = bits.LeadingZeros64(mix(uint64(d.rows)))
	}
	if d.rows++; rank < d.minRank {
		return
	}
	for _, messages := range lists {
		for i, m := range messages {
			messages[i].Text = strings.Clone(m.Text) // Or it would keep the whole line in memory.
			size += messageBytes + len(m.Text) + len(m.Raw)
		}
	}
	d.sample, d.sampleBytes = append(d.sample, sampledRow{parsed, rank, size}), d.sampleBytes+size
	for d.sampleBytes > maxSampleBytes && len(d.sample) > 1 {
		d.halveSample()
	}
}

func (d *Dataset) halveSample() {
	d.minRank++
	d.sample = slices.DeleteFunc(d.sample, func(r sampledRow) bool {
		if r.rank < d.minRank {
			d.sampleBytes -= r.bytes
		}
		return r.rank < d.minRank
	})
}

// Rows returns the number of prompts in the file.
func (d *Dataset) Rows() int { return d.rows }

// Sampled returns the number of prompts that a Source gives before it repeats one.
func (d *Dataset) Sampled() int { return len(d.sample) }

// Digest identifies the prompts, whatever their format and encoding.
func (d *Dataset) Digest() string { return d.digest.String() }

// Source returns the rows in an order that the seed picks, as conversations of
// up to that many turns.
func (d *Dataset) Source(seed uint64, turns int) Source {
	sample := d.sample
	steps := make([]step, len(sample))
	for i, r := range sample {
		steps[i] = step{i, r.bytes, r.bytes}
	}
	order := walk(steps, newRandom(seed))
	return func(index int, tag string) (Prompt, error) {
		r := sample[order[uint(index)%uint(len(order))]]
		first, p := r.single, Prompt{Tools: r.tools}
		if turns > 1 && len(r.followUps) > 0 {
			first, p.FollowUps = r.opening, slices.Clone(r.followUps[:min(turns-1, len(r.followUps))])
		}
		p.Messages, p.OutputTokens = slices.Clone(first.messages), first.outputTokens
		p.Messages[0] = p.Messages[0].tagged(tag)
		return p, nil
	}
}

// A digest hashes parsed content.
type digest struct{ hash *xxhash.Digest }

func newDigest() digest { return digest{xxhash.New()} }

func (d digest) numbers(numbers ...int) {
	var buffer [8]byte
	for _, n := range numbers {
		binary.LittleEndian.PutUint64(buffer[:], uint64(n))
		_, _ = d.hash.Write(buffer[:]) // A hash never fails.
	}
}

func (d digest) text(texts ...string) {
	for _, text := range texts {
		d.numbers(len(text))
		_, _ = d.hash.WriteString(text)
	}
}

func (d digest) String() string { return fmt.Sprintf("%016x", d.hash.Sum64()) }
