package result

// KeptErrors is how many error messages are kept of a set of requests.
const KeptErrors = 5

// Stats describe a set of requests, such as those of a round.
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

// Tallied reports that there are sums and histograms, which a round imported from another tool lacks.
func (s *Stats) Tallied() bool { return s.Tally.WallS > 0 }

// Values holds the metrics that were measured; one that is absent was not.
type Values map[MetricName]float64
