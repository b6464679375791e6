package prompt

// TagLength is the number of characters in a tag.
const TagLength = 12

// Tag returns the last digits of serial, least significant first, so that
// consecutive requests differ from their first character on. Digits are used
// because their token count barely varies.
func Tag(serial uint64) string {
	var digits [TagLength]byte
	for i := range digits {
		digits[i] = '0' + byte(serial%10)
		serial /= 10
	}
	return string(digits[:])
}

// tagged returns text with the tag in front.
func tagged(tag, text string) string {
	if tag == "" {
		return text
	}
	return tag + " " + text
}

// Literal returns a Source that always says text.
func Literal(text string) Source {
	return func(_ int, tag string) (Prompt, error) {
		return userPrompt(tagged(tag, text)), nil
	}
}

func userPrompt(text string) Prompt {
	return Prompt{Messages: []Message{{Role: roleUser, Text: text}}}
}
