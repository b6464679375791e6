package sim

import (
	"strings"
	"unicode/utf8"
)

// A token is up to four ASCII characters packed seven bits each, or one other
// character offset by firstRuneToken. So the id alone gives the text back.
type token int32

const (
	pieceLength          = 4
	firstRuneToken token = 1 << (7 * pieceLength)
)

// tokenize gives digits and non-ASCII characters a token each, and cuts the
// text between them into pieces of four characters.
func tokenize(text string) []token {
	tokens := make([]token, 0, len(text)/pieceLength+1)
	packed := pieceLength
	for _, r := range text {
		switch {
		case r == 0 || r >= utf8.RuneSelf:
			tokens, packed = append(tokens, firstRuneToken+token(r)), pieceLength
		case r >= '0' && r <= '9':
			tokens, packed = append(tokens, token(r)), pieceLength
		case packed == pieceLength:
			tokens, packed = append(tokens, token(r)), 1
		default:
			tokens[len(tokens)-1] |= token(r) << (7 * packed)
			packed++
		}
	}
	return tokens
}

func detokenize(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		if t >= firstRuneToken {
			text.WriteRune(rune(t - firstRuneToken))
			continue
		}
		for ; t > 0; t >>= 7 {
			text.WriteByte(byte(t & 0x7f))
		}
	}
	return text.String()
}

// applyTemplate renders a chat as ChatML.
func applyTemplate(messages []message) string {
	var text strings.Builder
	for _, m := range messages {
		text.WriteString("<|im_start|>" + m.Role + "\n" + string(m.Content) + "<|im_end|>\n")
	}
	text.WriteString("<|im_start|>assistant\n")
	return text.String()
}

// Every reply repeats this text. Each word is one token here and in common
// tokenizers, so clients that count the text for themselves agree with usage.
const replyText = " the old cat saw one red fox run far off and did not ask why but sat out all day"

var replyTokens = tokenize(replyText)

// appendText appends the text of a reply's tokens in the range [from, to).
func appendText(b []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		b = append(b, replyText[i%len(replyTokens)*pieceLength:][:pieceLength]...)
	}
	return b
}

// appendIDs appends the same tokens as a JSON array.
func appendIDs(b []byte, from, to int) []byte {
	b = append(b, '[')
	for i := from; i < to; i++ {
		if i > from {
			b = append(b, ',')
		}
		b = appendInt(b, "", int(replyTokens[i%len(replyTokens)]))
	}
	return append(b, ']')
}
