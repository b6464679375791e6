// Command write saves the tiny test model: write [-layers N] FILE.
package main

import (
	"flag"
	"log"

	"screen/internal/tinymodel"
)

func main() {
	log.SetFlags(0)
	layers := flag.Int("layers", 4, "number of layers; more make a slower model")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: write [-layers N] FILE")
	}
	if err := tinymodel.Write(flag.Arg(0), *layers); err != nil {
		log.Fatal(err)
	}
}
