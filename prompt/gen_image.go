package prompt

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/png"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Image returns a PNG of coloured tiles that no other tag gives, so that it misses a server's image cache even after
// resizing.
func Image(width, height int, tag string) []byte {
	const tiles = 16
	width, height = max(width, 1), max(height, 1)
	random := newRandom(xxhash.Sum64String(tag))
	palette := make(color.Palette, tiles*tiles)
	for i := range palette {
		bits := random.Uint32()
		palette[i] = color.RGBA{byte(bits), byte(bits >> 8), byte(bits >> 16), 255}
	}
	picture := image.NewPaletted(image.Rect(0, 0, width, height), palette)
	for y := range height {
		row, firstTile := picture.Pix[y*width:][:width], y*tiles/height*tiles
		for x := range row {
			row[x] = byte(firstTile + x*tiles/width)
		}
	}
	var out bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	_ = encoder.Encode(&out, picture) // The size is valid, and a buffer takes every write.
	return out.Bytes()
}

// WithImage returns p with a PNG after the text of its last user message.
func (p Prompt) WithImage(png []byte) Prompt {
	for i, m := range slices.Backward(p.Messages) {
		if m.Role != roleUser {
			continue
		}
		raw, parts := m.decode()
		if len(parts) == 0 {
			parts = append(parts, textPart(m.Text))
		}
		parts = append(parts, imagePart("data:image/png;base64,"+base64.StdEncoding.EncodeToString(png)))
		p.Messages = slices.Clone(p.Messages)
		p.Messages[i] = raw.withContent(m.Text, parts)
		break
	}
	return p
}
