package result

import "screen/internal/jsontext"

// WithoutNonFinite turns Python's bare NaN and Infinity into null.
func WithoutNonFinite(document []byte) []byte { return jsontext.NonFiniteToNull(document) }
