// Package store keeps runs in a folder.
package store

import "screen/result"

type (
	Store    = result.Store
	Recorder = result.Recorder
	Entry    = result.Entry
)

const UnknownLabel = result.UnknownLabel

var Default = result.DefaultStore
