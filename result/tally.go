package result

import "reflect"

// A Tally holds the sums from which metrics are derived. Tokens and times are those of successful requests.
// A new sum needs only its field, since Stats.Add goes through them all.
type Tally struct {
	WallS        float64 `json:"wall_s"`
	OutputTokens int64   `json:"output_tokens"`
	Chunks       int64   `json:"chunks"`
	// OfferedS is the time over which a schedule offered its load. Rates are taken over at least as long.
	OfferedS float64 `json:"offered_s,omitempty"`
	// AskedTokens is the sum of the requests' output limits.
	AskedTokens int64 `json:"asked_tokens,omitempty"`
	// TextBytes is the size of the output that arrived, whatever the server counted.
	TextBytes int64 `json:"text_bytes,omitempty"`
	// Uncounted requests came with no token count, so their chunks were counted.
	Uncounted int64 `json:"uncounted,omitempty"`
	// Short requests delivered fewer tokens than asked.
	Short int64 `json:"short,omitempty"`
	// Halved ones, among those, delivered less than half.
	Halved int64 `json:"halved,omitempty"`
	// TimedOut requests are among the failed ones.
	TimedOut int64 `json:"timed_out,omitempty"`
	// Unsent arrivals were still queued in the client when the round's time ran out.
	Unsent int64 `json:"unsent,omitempty"`
	// Coalesced chunks arrived together with the one before, though the client was reading.
	Coalesced int64 `json:"lumped,omitempty"`
	// ReadLate chunks lost their own arrival time because the client read late.
	ReadLate int64 `json:"piled,omitempty"`
	// Outputs is the sum of the hashes of the replies, in any order.
	Outputs uint32 `json:"outputs,omitempty"`

	Prompt        Ratio `json:"prompt,omitzero"`         // prompt tokens over requests
	Cached        Ratio `json:"cached,omitzero"`         // cached over prompt tokens
	Collapsed     Ratio `json:"collapsed,omitzero"`      // replies that end in a short loop, over those checked
	Looping       Ratio `json:"looping,omitzero"`        // the same for loops of any length
	Unanswered    Ratio `json:"unanswered,omitzero"`     // replies with only reasoning, over all with output
	Steady        Ratio `json:"steady,omitzero"`         // output tokens over seconds
	Arrivals      Ratio `json:"arrivals,omitzero"`       // intervals between sends over seconds
	SLO           Ratio `json:"slo,omitzero"`            // requests that met it over all due
	AcceptLength  Ratio `json:"accept_length,omitzero"`  // sum over requests
	Drafts        Ratio `json:"drafts,omitzero"`         // accepted over drafted tokens
	ServerPrefill Ratio `json:"server_prefill,omitzero"` // tokens over seconds
	ServerDecode  Ratio `json:"server_decode,omitzero"`  // tokens over seconds
	ClientCPU     Ratio `json:"client_cpu,omitzero"`     // CPU seconds over seconds
	Polling       Ratio `json:"polling,omitzero"`        // time slices that ended in what may be a spin, over all
	// InFlightS is the time that requests, failed ones too, spent at the server.
	InFlightS float64 `json:"in_flight_s"`

	BatchLatency Ratio `json:"batch_latency,omitzero"` // seconds over batches
	BatchPrefill Ratio `json:"batch_prefill,omitzero"` // prompt tokens over seconds until the last first token
	BatchDecode  Ratio `json:"batch_decode,omitzero"`  // output tokens after that over seconds
	// BatchesInWaves had one sequence end before another began, so their prefill and decoding overlap.
	BatchesInWaves int64 `json:"batches_in_waves,omitempty"`
	// CostPerHour is the one field that is not a sum.
	CostPerHour float64 `json:"cost_per_hour,omitempty"`
}

// A Ratio is a fraction whose two sides are summed separately.
type Ratio struct {
	Sum  float64 `json:"sum"`
	Over float64 `json:"over"`
}

// Add adds to both sides.
func (r *Ratio) Add(sum, over float64) { r.Sum, r.Over = r.Sum+sum, r.Over+over }

// Value returns the fraction, which is not finite when nothing was added.
func (r Ratio) Value() float64 { return r.Sum / r.Over }

// Histograms holds the distributions of a set of requests.
type Histograms struct {
	TTFT     Histogram `json:"ttft,omitzero"`
	ITL      Histogram `json:"itl,omitzero"`
	ChunkGap Histogram `json:"chunk_gap,omitzero"`
	E2E      Histogram `json:"e2e,omitzero"`
	// Prefill is TTFT per thousand uncached prompt tokens.
	Prefill Histogram `json:"prefill,omitzero"`
	Connect Histogram `json:"connect,omitzero"`
	// ReadLag is how long data waited for the client; SendLag, how late it sent.
	ReadLag Histogram `json:"read_lag,omitzero"`
	SendLag Histogram `json:"send_lag,omitzero"`
}

func (h *Histograms) add(other *Histograms) {
	h.TTFT.Add(other.TTFT)
	h.ITL.Add(other.ITL)
	h.ChunkGap.Add(other.ChunkGap)
	h.E2E.Add(other.E2E)
	h.Prefill.Add(other.Prefill)
	h.Connect.Add(other.Connect)
	h.ReadLag.Add(other.ReadLag)
	h.SendLag.Add(other.SendLag)
}

// add adds the sums of another tally, and takes its price.
func (t *Tally) add(other Tally) {
	addNumbers(reflect.ValueOf(t).Elem(), reflect.ValueOf(other))
	t.CostPerHour = other.CostPerHour
	// One batch that ran in waves spoils the input and output rates of all. Their times still hold.
	if t.BatchesInWaves > 0 {
		t.BatchPrefill.Sum, t.BatchDecode = 0, Ratio{}
	}
}

// AddBatches adds a tally that holds only the sums of batches.
func (t *Tally) AddBatches(other Tally) {
	other.CostPerHour = t.CostPerHour
	t.add(other)
}

// addNumbers adds a number, or each number in a struct, to sum. It uses reflection so that no field can be forgotten.
func addNumbers(sum, term reflect.Value) {
	switch {
	case sum.CanInt():
		sum.SetInt(sum.Int() + term.Int())
	case sum.CanUint():
		sum.SetUint(sum.Uint() + term.Uint())
	case sum.CanFloat():
		sum.SetFloat(sum.Float() + term.Float())
	default:
		for i := range sum.NumField() {
			addNumbers(sum.Field(i), term.Field(i))
		}
	}
}
