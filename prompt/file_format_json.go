package prompt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"screen/internal/jsontext"
)

// maxNesting keeps gjson, which recurses, within its stack.
const maxNesting = 200

// readJSON reads objects or strings that follow each other or form an array.
func readJSON(text io.Reader, visit func(record) error) (line int, err error) {
	rows := jsontext.NewScanner(text, jsontext.Options{MaxBytes: maxRowBytes, MaxDepth: maxNesting, Loose: true})
	for rows.Scan() {
		row := string(rows.Bytes())
		if !gjson.Valid(row) {
			return rows.Line(), syntaxError(rows.Bytes())
		}
		if err := visit(newRecord(gjson.Parse(row))); err != nil {
			return rows.Line(), err
		}
	}
	return rows.Line(), explainJSON(rows.Err(), rows.Bytes())
}

func explainJSON(err error, text []byte) error {
	switch {
	case errors.Is(err, jsontext.ErrBrokenLine), errors.Is(err, io.ErrUnexpectedEOF):
		return syntaxError(text)
	case errors.Is(err, jsontext.ErrNotJSON):
		return fmt.Errorf("expected a JSON object but found %.40q; remove it, or name a file of plain text *.txt", text)
	case errors.Is(err, jsontext.ErrTooLong):
		return errLongRow
	case errors.Is(err, jsontext.ErrTooDeep):
		return fmt.Errorf("the row nests deeper than the limit of %d; close the braces that it leaves open", maxNesting)
	}
	return err
}

// syntaxError asks encoding/json what is wrong with a row, since gjson does not say.
func syntaxError(row []byte) error {
	err := json.Unmarshal(row, new(json.RawMessage))
	return fmt.Errorf("the row that starts here is not valid JSON (%w); correct or remove it", err)
}
