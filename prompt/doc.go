// Package prompt decides what to say to a server. What comes out is a [Source], which gives prompt number i under a
// [Tag] that keeps the request out of the prefix cache. The package uses no network and no clock, and starts no
// goroutine; any goroutine may call a Source.
//
// Saved runs are compared on the trust that a seed always gives the same prompts, and a file the same digest.
//
// # Generated prompts: gen_*.go
//
// A [Sizer] makes text of a given size in one server's tokens. A writer fills the templates of a corpus so that the
// token count of a passage depends on its length alone. A calibration measures a few lengths through a [Counter].
// [Sizer.Generate] and [Sizer.Replay] then lay out prompts from passages, and need no count for each request.
//
// # Users' files: file_*.go
//
// A format (JSON, CSV or plain text) turns a file into records, which are lists of named fields. A record then
// becomes a row of a [Dataset], a request of a [Trace], or a [Case]. Each field is sent, refused with a remedy, or
// named in [Needs] as not sent. A trace holds only lengths, so Replay generates its text.
package prompt
