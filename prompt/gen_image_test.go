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
	checkEqual(t, "the image of one tag", Image(65, 3, Tag(1)), data)
	checkDifferent(t, "the last pixels of two tags", other.At(64, 2), picture.At(64, 2))
}

func TestWithImage(t *testing.T) {
	p := Prompt{Messages: []Message{userMessage("a"), userMessage(`"b"`), {Role: "assistant", Text: "c"}}}
	got := p.WithImage([]byte("1")).WithImage([]byte("2"))
	const want = `{"role":"user","content":[{"type":"text","text":"\"b\""},` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,MQ=="}},` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,Mg=="}}]}`
	checkEqual(t, "the last user message", string(got.Messages[1].Raw), want)
	checkEqual(t, "the text", got.Text(), p.Text())
	checkEqual(t, "the earlier user message", got.Messages[0].Raw, nil)
	checkEqual(t, "the original", p.Messages[1].Raw, nil)
}
