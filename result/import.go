package result

import "errors"

// appendImported adds what another tool wrote as one JSON document.
func appendImported(runs []*Run, _ []byte) ([]*Run, error) {
	return runs, errors.New("this JSON is neither a run nor a result of a known tool")
}
