package result

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// MaxDuration is the top of every histogram's range. Timeouts are limited to
// less, so no measured time can exceed it.
const MaxDuration = 30 * 24 * time.Hour

// A Histogram holds durations to the microsecond and 3 significant digits. Its
// memory grows with the number of distinct values, so each stream can have one.
// The zero value is empty and ready to use.
type Histogram struct{ packed *hdr.PackedHistogram }

// Record adds one duration. One outside the range is counted at the nearest end.
func (h *Histogram) Record(d time.Duration) { h.record(d, 1) }

func (h *Histogram) record(d time.Duration, times int64) {
	if h.packed == nil {
		h.packed = hdr.NewPacked(1, MaxDuration.Microseconds(), 3)
	}
	d = min(max(d, 0), MaxDuration)
	_ = h.packed.RecordValues((d + time.Microsecond/2).Microseconds(), times) // d is in range
}

// Add adds every duration of other.
func (h *Histogram) Add(other Histogram) {
	for d, count := range other.Buckets {
		h.record(d, count)
	}
}

// Reset empties h and keeps its memory.
func (h *Histogram) Reset() {
	if h.packed != nil {
		h.packed.Reset()
	}
}

// Count returns the number of durations held.
func (h Histogram) Count() int64 {
	if h.packed == nil {
		return 0
	}
	return h.packed.TotalCount()
}

// Buckets yields each distinct duration with its count, shortest first.
func (h Histogram) Buckets(yield func(time.Duration, int64) bool) {
	if h.packed == nil {
		return
	}
	h.packed.ForEachBucket(func(micros, count int64) bool {
		return count == 0 || yield(time.Duration(micros)*time.Microsecond, count)
	})
}

// Percentile returns the nearest-rank percentile, or 0 when h is empty.
func (h Histogram) Percentile(percent float64) time.Duration { return h.atRank(h.rank(percent)) }

func (h Histogram) rank(percent float64) int64 {
	const rounding = 1e-9 // keeps an exact product from being rounded up
	return max(1, int64(math.Ceil(percent*float64(h.Count())/100-rounding)))
}

func (h Histogram) atRank(rank int64) time.Duration {
	for d, count := range h.Buckets {
		rank -= count
		if rank <= 0 {
			return d
		}
	}
	return 0
}

// Dense returns a copy as the HDR library's own type, in microseconds.
func (h Histogram) Dense() *hdr.Histogram {
	dense := hdr.New(1, MaxDuration.Microseconds(), 3)
	if h.packed != nil {
		h.packed.MergeInto(dense)
	}
	return dense
}

// IsZero reports whether h is empty.
func (h Histogram) IsZero() bool { return h.Count() == 0 }

// MarshalJSON writes the standard compressed HDR encoding, or null when empty.
func (h Histogram) MarshalJSON() ([]byte, error) {
	if h.IsZero() {
		return []byte("null"), nil
	}
	encoded, err := h.packed.Encode()
	if err != nil {
		return nil, err
	}
	return json.Marshal(string(encoded))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	var encoded *string
	if err := json.Unmarshal(data, &encoded); err != nil || encoded == nil {
		return err
	}
	packed, err := hdr.DecodePacked([]byte(*encoded))
	if err != nil {
		return fmt.Errorf("damaged histogram: %w", err)
	}
	if packed.Max() > 2*MaxDuration.Microseconds() {
		return fmt.Errorf("damaged histogram: it holds %d µs, above the range", packed.Max())
	}
	h.packed = packed
	return nil
}
