package targets

import "github.com/buger/jsonparser"

// These read JSON without allocating. Events are validated before they are
// decoded, so the only error left is a value of another type, which reads as absent.

// eachField visits an object's fields that are not null. Strings come without
// their quotes and still escaped.
func eachField(object []byte, visit func(key, value []byte, kind jsonparser.ValueType)) {
	if len(object) == 0 || object[0] != '{' {
		return
	}
	_ = jsonparser.ObjectEach(object, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
		if kind != jsonparser.Null {
			visit(key, value, kind)
		}
		return nil
	})
}

func eachItem(array []byte, visit func(item []byte)) {
	if len(array) == 0 || array[0] != '[' {
		return
	}
	_, _ = jsonparser.ArrayEach(array, func(item []byte, _ jsonparser.ValueType, _ int, _ error) { visit(item) })
}

func field(object []byte, name string) (found []byte) {
	eachField(object, func(key, value []byte, _ jsonparser.ValueType) {
		if string(key) == name {
			found = value
		}
	})
	return found
}

// maxNumber is above any real count or time; it keeps sums of nonsense finite.
const maxNumber = 1 << 50

func number(value []byte) float64 {
	if len(value) == 0 {
		return 0
	}
	n, err := jsonparser.ParseFloat(value)
	if err != nil || !(n > 0 && n < maxNumber) {
		return 0
	}
	return n
}

func integer(value []byte) int { return int(number(value)) }
