//go:build !linux

package main

import (
	"context"
	"os"
)

// watchPipe can see neither the writers of a pipe nor its content here.
func watchPipe(context.Context, *os.File) (pipeState, error) { return pipeUnseen, nil }
