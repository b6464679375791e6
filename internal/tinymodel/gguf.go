package tinymodel

import (
	"encoding/binary"
	"math"
	"slices"
)

var le = binary.LittleEndian

// GGUF's codes for the types of metadata and of tensors.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeString  = 8
	typeArray   = 9

	tensorF32 = 0
	tensorF16 = 1
)

const alignment = 32

// A gguf collects the three sections of a GGUF version 3 file.
type gguf struct {
	metadata, index, data []byte
	keys, tensors         uint64
}

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint64(b, uint64(len(s))), s...)
}

func appendFloat(b []byte, x float32) []byte { return le.AppendUint32(b, math.Float32bits(x)) }

func pad(b []byte) []byte { return append(b, make([]byte, -len(b)&(alignment-1))...) }

func (g *gguf) set(key string, kind uint32, value []byte) {
	g.metadata = append(le.AppendUint32(appendString(g.metadata, key), kind), value...)
	g.keys++
}

func (g *gguf) setString(key, value string)        { g.set(key, typeString, appendString(nil, value)) }
func (g *gguf) setFloat(key string, value float32) { g.set(key, typeFloat32, appendFloat(nil, value)) }
func (g *gguf) setUint(key string, value int) {
	g.set(key, typeUint32, le.AppendUint32(nil, uint32(value)))
}

func (g *gguf) setArray(key string, kind uint32, length int, elements []byte) {
	g.set(key, typeArray, append(le.AppendUint64(le.AppendUint32(nil, kind), uint64(length)), elements...))
}

// addTensor takes the shape with the length of a row first.
func (g *gguf) addTensor(name string, kind uint32, data []byte, shape ...int) {
	g.index = le.AppendUint32(appendString(g.index, name), uint32(len(shape)))
	for _, size := range shape {
		g.index = le.AppendUint64(g.index, uint64(size))
	}
	g.index = le.AppendUint64(le.AppendUint32(g.index, kind), uint64(len(g.data)))
	g.data = pad(append(g.data, data...))
	g.tensors++
}

func (g *gguf) bytes() []byte {
	header := le.AppendUint64(le.AppendUint64(le.AppendUint32([]byte("GGUF"), 3), g.tensors), g.keys)
	return append(pad(slices.Concat(header, g.metadata, g.index)), g.data...)
}
