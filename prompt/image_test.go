package prompt

import (
	"bytes"
	"image/png"
	"testing"
)

func TestImage(t *testing.T) {
	data := Image(65, 3, Tag(1))
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	other, err := png.Decode(bytes.NewReader(Image(65, 3, Tag(2))))
	if err != nil {
		t.Fatal(err)
	}
	checkNear(t, "width", picture.Bounds().Dx(), 65, 0)
	checkNear(t, "height", picture.Bounds().Dy(), 3, 0)
	if !bytes.Equal(data, Image(65, 3, Tag(1))) || picture.At(64, 2) == other.At(64, 2) {
		t.Error("the tag does not decide the pixels")
	}
}

func TestWithImage(t *testing.T) {
	p := Prompt{Messages: []Message{{Role: "user", Text: "a"}, {Role: "user", Text: `"b"`}, {Role: "assistant", Text: "c"}}}
	got := p.WithImage([]byte("1")).WithImage([]byte("2"))
	const want = `{"role":"user","content":[{"type":"text","text":"\"b\""},` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,MQ=="}},` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,Mg=="}}]}`
	if string(got.Messages[1].Raw) != want || got.Text() != p.Text() || got.Messages[0].Raw != nil {
		t.Errorf("got %s", got.Messages)
	}
	if p.Messages[1].Raw != nil {
		t.Error("the original changed")
	}
}
