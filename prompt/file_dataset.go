package prompt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// DefaultOutputTokens applies where neither a setting nor the data gives a length.
const DefaultOutputTokens = 256

// A Dataset is a user's file of prompts, or a sample of a large one.
type Dataset struct {
	Needs
	ignored ignoreList
	digest  digest
	sample  sample
	// What the first row states, for the others to be compared with.
	firstTokens  int
	firstModel   string
	firstOptions []byte
}

// OpenDataset reads and checks the whole file, but for the fields to ignore.
func OpenDataset(path string, ignore ...string) (*Dataset, error) {
	d := &Dataset{ignored: ignore, digest: newDigest()}
	if err := readFile(path, promptKeys, d.add); err != nil {
		return nil, err
	}
	if d.Rows() == 0 {
		return nil, fmt.Errorf("%s holds no prompts; give it a row with a user's text", path)
	}
	return d, nil
}

func (d *Dataset) add(r record) error {
	if list := r.get("data", "prompts", "rows", "examples"); list.IsArray() && !r.has(promptKeys...) {
		return d.addList(list, d.ignored.flatten(r))
	}
	parsed, unsent, err := parseRow(r, d.ignored)
	if err != nil || parsed.single.Messages == nil {
		return err
	}
	d.Unsent = withNames(d.Unsent, unsent...)
	return d.addRow(parsed)
}

// addList adds the rows that an object wraps. What it says of requests holds for rows that do not say otherwise.
func (d *Dataset) addList(list field, wrapper record) error {
	var shared record
	for _, f := range wrapper.without(list.key) {
		if f.isSetting() || f.key == "tools" || f.in(systemKeys) || f.in(contextKeys) {
			shared = append(shared, f)
		} else {
			d.Unsent = withNames(d.Unsent, f.name)
		}
	}
	for number, value := range list.ForEach {
		r := d.ignored.flatten(newRecord(value))
		if r.blank() {
			continue
		}
		for _, f := range shared {
			hasOwn := r.has(f.key) || f.in(lengthKeys) && r.has(lengthKeys...)
			if !hasOwn {
				r = append(r, f)
			}
		}
		if err := d.add(r); err != nil {
			return fmt.Errorf("entry %d of %q: %w", number.Int()+1, list.name, err)
		}
	}
	return nil
}

func (d *Dataset) addRow(parsed row) error {
	model, options := gjson.GetBytes(parsed.single.Options, "model").Str, withoutModel(parsed.single.Options)
	if d.Rows() == 0 {
		d.firstTokens, d.firstModel, d.firstOptions = parsed.statedTokens, model, options
	}
	d.UnlikeLengths = d.UnlikeLengths || parsed.statedTokens != d.firstTokens
	d.UnlikeOptions = d.UnlikeOptions || !bytes.Equal(options, d.firstOptions)
	d.UnlikeModels = d.UnlikeModels || model != d.firstModel
	d.Chat = d.Chat || parsed.tools != nil
	d.digest.numbers(len(parsed.conversation))
	d.digest.text(string(parsed.tools))
	for _, turn := range parsed.allTurns() {
		if err := d.addOptions(turn.Options); err != nil {
			return err
		}
		d.digest.numbers(len(turn.Messages), turn.OutputTokens)
		d.digest.text(string(turn.Options))
		for _, m := range turn.Messages {
			d.Chat = d.Chat || m.hasImagesOrCalls()
			d.digest.text(m.Role, m.Text, string(m.Raw))
		}
	}
	d.sample.add(parsed)
	return nil
}

// Rows returns the number of prompts in the file.
func (d *Dataset) Rows() int { return d.sample.seen }

// Sampled returns the number of prompts that a Source gives before it repeats one.
func (d *Dataset) Sampled() int { return len(d.sample.even) + len(d.sample.rare()) }

// Digest identifies the prompts, whatever their format and encoding.
func (d *Dataset) Digest() string { return d.digest.String() }

// Source returns the rows as conversations of up to that many turns. Any run of them is a fair sample of their
// lengths; the seed picks among such orders.
func (d *Dataset) Source(seed uint64, turns int) Source {
	// A server prefills about this many tokens in the time that it decodes one.
	const prefillPerStep = 50
	rows := slices.Concat(d.sample.even, d.sample.rare())
	items := make([]item, len(rows))
	for i, r := range rows {
		length, output := len(r.tools), 0
		for _, turn := range r.turns(turns) {
			length += sizeOf(turn.Messages)
			output += cmp.Or(turn.OutputTokens, DefaultOutputTokens)
		}
		items[i] = item{index: i, length: length, work: length + output*prefillPerStep*bytesPerToken}
	}
	order := stratify(items, newRandom(seed))
	return func(index int, tag string) (Prompt, error) {
		r := rows[order[index%len(order)]]
		sent := r.turns(turns)
		p := Prompt{
			Messages: slices.Clone(sent[0].Messages), OutputTokens: sent[0].OutputTokens, Options: sent[0].Options,
			Tools: r.tools, FollowUps: sent[1:],
		}
		p.Messages[0] = p.Messages[0].tagged(tag)
		return p, nil
	}
}
