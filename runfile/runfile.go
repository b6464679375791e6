// Package runfile reads and writes run files.
package runfile

import "screen/result"

type Detail = result.Detail

const (
	Outline      = result.Outline
	RoundsOnly   = result.RoundsOnly
	WithRequests = result.WithRequests
)

var (
	ErrNoRun     = result.ErrNoRun
	ErrEmpty     = result.ErrEmpty
	Read         = result.Read
	ReadFile     = result.ReadFile
	ShowsRun     = result.ShowsRun
	WriteLog     = result.WriteLog
	WriteSummary = result.WriteSummary
	LabelSetups  = result.LabelSetups
)
