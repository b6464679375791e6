package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/tidwall/gjson"
)

// KeptErrors is how many error messages are kept of a set of requests.
const KeptErrors = 5

// Stats describe a set of requests, such as those of a round. The zero value is the empty set.
type Stats struct {
	NRequests int      `json:"n_requests"`
	NOK       int      `json:"n_ok"`
	NErrors   int      `json:"n_errors"`
	Errors    []string `json:"errors"`
	// Tally and Histograms are empty in a round imported from another tool.
	Tally      Tally      `json:"tally,omitzero"`
	Histograms Histograms `json:"histograms,omitzero"`
	// Values stand beside the other fields in JSON.
	Values Values `json:"-"`
}

// Values holds the metrics that were measured; one that is absent was not.
type Values map[MetricName]float64

// Set records a value, unless it is not finite.
func (v Values) Set(name MetricName, value float64) {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		v[name] = value
	}
}

// Tallied reports that there are sums and histograms, which a round imported from another tool lacks.
func (s *Stats) Tallied() bool { return s.Tally.WallS > 0 }

// Add adds the requests of other, as if they had run after those of s. Values change only with the next Compute.
func (s *Stats) Add(other *Stats) {
	s.NRequests += other.NRequests
	s.NOK += other.NOK
	s.NErrors += other.NErrors
	room := max(0, KeptErrors-len(s.Errors))
	s.Errors = append(s.Errors, other.Errors[:min(len(other.Errors), room)]...)
	s.Tally.add(other.Tally)
	s.Histograms.add(&other.Histograms)
}

// Compute derives Values from the counts, sums and histograms. It keeps the values that the server reported.
func (s *Stats) Compute() {
	if s.Values == nil {
		s.Values = Values{}
	}
	for _, m := range Metrics {
		if m.Derived() {
			delete(s.Values, m.Name)
			s.Values.Set(m.Name, m.derive(s))
		}
	}
}

// statsFields is a Stats without its JSON methods.
type statsFields Stats

// MarshalJSON writes the fields and then every declared metric, as null if it was not measured.
func (s Stats) MarshalJSON() ([]byte, error) {
	if s.Errors == nil {
		s.Errors = []string{}
	}
	return s.Values.marshalAfter(statsFields(s))
}

// marshalAfter writes one object of a struct's fields and the metrics.
func (v Values) marshalAfter(fields any) ([]byte, error) {
	out, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	out = bytes.TrimSuffix(out, []byte("}"))
	for _, m := range Metrics {
		out = fmt.Appendf(out, `,"%s":`, m.Name)
		if value, ok := v[m.Name]; ok {
			out = strconv.AppendFloat(out, value, 'f', -1, 64)
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. A metric that data states stands, even as null. One that
// it does not mention was declared since, and is derived.
func (s *Stats) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*statsFields)(s)); err != nil {
		return err
	}
	return s.readValues(data)
}

func (s *Stats) readValues(data []byte) error {
	s.Values = Values{}
	stated := make(map[MetricName]bool, len(Metrics))
	for key, value := range gjson.ParseBytes(data).ForEach {
		m, known := Lookup(key.Str)
		if !known {
			continue
		}
		stated[m.Name] = true
		if value.Type == gjson.Number {
			s.Values.Set(m.Name, value.Num)
		} else if value.Type != gjson.Null {
			return fmt.Errorf("%s is %.40s, not a number", m.Name, value.Raw)
		}
	}
	for _, m := range Metrics {
		if m.Derived() && s.Tallied() && !stated[m.Name] {
			s.Values.Set(m.Name, m.derive(s))
		}
	}
	return nil
}
