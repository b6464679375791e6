package result

import "math"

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
	// Values are left out of the JSON of a Stats, since Compute gives them back. A Round writes them as its fields.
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
