package result

import (
	"fmt"
	"math"
	"strings"
)

// A MetricName is a metric's field in run files and its name in flags.
type MetricName string

// Direction says which way a metric is better.
type Direction int

// A Neutral metric describes the work or the client and is never a gain or a loss.
const (
	Neutral Direction = iota
	Lower
	Higher
)

// A Metric declares one figure of a round. Tables, diffs, gates, thresholds
// and exports all draw on it.
type Metric struct {
	Name  MetricName
	Title string
	// Unit is "ms", "s", "tok/s", "req/s", "tok", "USD", "share" (0 to 1) or empty.
	Unit   string
	Better Direction
	// Margin, if above 0, gates the metric by default.
	Margin float64
	// Floor is the change, in Unit, that is always tolerated.
	Floor float64
	// compute gives a value that is not finite for "not measured". A metric
	// without it is read from the server.
	compute func(*Stats) float64
}

// InPoints reports a share of bad outcomes. It is mostly zero, so its changes are differences rather than ratios.
func (m Metric) InPoints() bool { return m.Unit == "share" && m.Better == Lower }

// Lookup finds a metric by name. TPOT is another name for ITL.
func Lookup(name string) (Metric, bool) {
	name = strings.Replace(name, "tpot", "itl", 1)
	for _, m := range Metrics {
		if string(m.Name) == name {
			return m, true
		}
	}
	return Metric{}, false
}

// DefaultGates returns the gates that apply unless flags change them.
func DefaultGates() []Gate {
	var gates []Gate
	for _, m := range Metrics {
		if m.Margin > 0 {
			gates = append(gates, Gate{Metric: m.Name, Margin: m.Margin})
		}
	}
	return gates
}

// Set records a value, unless it is not finite.
func (v Values) Set(name MetricName, value float64) {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		v[name] = value
	}
}

// Compute fills r.Values from the round's tally and histograms.
func (r *Stats) Compute() {
	if r.Values == nil {
		r.Values = Values{}
	}
	for _, m := range Metrics {
		if m.compute != nil {
			delete(r.Values, m.Name)
			r.Values.Set(m.Name, m.compute(r))
		}
	}
}

// Named is Lookup for a name that a user typed.
func Named(name string) (Metric, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if m, ok := Lookup(name); ok {
		return m, nil
	}
	var similar []string
	for _, m := range Metrics {
		if stem, _, _ := strings.Cut(name, "_"); stem != "" && strings.Contains(string(m.Name), stem) {
			similar = append(similar, string(m.Name))
		}
	}
	if len(similar) == 0 {
		similar = []string{string(Throughput), string(TTFTP95), string(GapP99), "another name from docs/metrics.md"}
	}
	return Metric{}, fmt.Errorf("there is no metric %q; use %s", name, strings.Join(similar, ", "))
}
