// Package tinymodel writes a small language model with random weights, so that
// tests can run real inference servers without a download. It talks nonsense.
package tinymodel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
)

const (
	contextLength = 1 << 18
	width         = 256
	heads         = 4
	feedForward   = 512
	// specialTokens are <unk>, <s>, </s> and the 256 bytes.
	specialTokens = 259
)

// Write writes a llama-architecture GGUF file. More layers make it slower; the same number gives the same file.
func Write(path string, layers int) error {
	if layers < 1 || layers > 256 {
		return fmt.Errorf("a model has 1 to 256 layers, not %d", layers)
	}
	m := model{random: rand.New(rand.NewPCG(1, 2))}
	m.describe(layers)
	m.addWeights(layers, m.addVocabulary())
	return os.WriteFile(path, m.bytes(), 0o644)
}

type model struct {
	gguf
	random *rand.Rand
}

func (m *model) describe(layers int) {
	m.setString("general.architecture", "llama")
	m.setString("general.name", "tiny")
	m.setUint("general.file_type", tensorF16)
	m.setUint("llama.context_length", contextLength)
	m.setUint("llama.embedding_length", width)
	m.setUint("llama.block_count", layers)
	m.setUint("llama.feed_forward_length", feedForward)
	m.setUint("llama.attention.head_count", heads)
	m.setUint("llama.attention.head_count_kv", heads)
	m.setUint("llama.rope.dimension_count", width/heads)
	m.setFloat("llama.attention.layer_norm_rms_epsilon", 1e-5)
}

// addVocabulary adds the special tokens, letters and pairs, and returns their number.
func (m *model) addVocabulary() (size int) {
	const normal, unknown, control, singleByte = 1, 2, 3, 6
	var texts, scores, kinds []byte
	add := func(text string, kind uint32) {
		texts = appendString(texts, text)
		scores = appendFloat(scores, -float32(size))
		kinds = le.AppendUint32(kinds, kind)
		size++
	}
	add("<unk>", unknown)
	add("<s>", control)
	add("</s>", control)
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), singleByte)
	}
	const space, letters = "▁", "abcdefghijklmnopqrstuvwxyz"
	for _, first := range space + letters {
		add(string(first), normal)
		for _, second := range letters {
			add(string(first)+string(second), normal)
		}
	}
	m.setUint("llama.vocab_size", size)
	m.setString("tokenizer.ggml.model", "llama")
	m.setArray("tokenizer.ggml.tokens", typeString, size, texts)
	m.setArray("tokenizer.ggml.scores", typeFloat32, size, scores)
	m.setArray("tokenizer.ggml.token_type", typeInt32, size, kinds)
	m.setUint("tokenizer.ggml.unknown_token_id", 0)
	m.setUint("tokenizer.ggml.bos_token_id", 1)
	m.setUint("tokenizer.ggml.eos_token_id", 2)
	return size
}

func (m *model) addWeights(layers, vocabulary int) {
	// Embeddings outweigh what the layers add, so the next token depends mostly on the last one.
	// If it depended on the whole context, greedy output would settle on one token.
	const embeddingScale, layerScale = 0, -6
	embeddings := m.float16s(width*vocabulary, embeddingScale)
	m.addTensor("token_embd.weight", tensorF16, embeddings, width, vocabulary)
	for layer := range layers {
		name := func(part string) string { return fmt.Sprintf("blk.%d.%s.weight", layer, part) }
		matrix := func(part string, in, out int) {
			m.addTensor(name(part), tensorF16, m.float16s(in*out, layerScale), in, out)
		}
		m.addNorm(name("attn_norm"))
		for _, part := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			matrix(part, width, width)
		}
		m.addNorm(name("ffn_norm"))
		matrix("ffn_gate", width, feedForward)
		matrix("ffn_up", width, feedForward)
		matrix("ffn_down", feedForward, width)
	}
	m.addNorm("output_norm.weight")
	m.addTensor("output.weight", tensorF16, m.outputRows(embeddings), width, vocabulary)
}

// outputRows returns the matrix that scores each token as the next one.
func (m *model) outputRows(embeddings []byte) []byte {
	const scale, signBit = -2, 0x80
	rows := m.float16s(len(embeddings)/2, scale)
	// Every fourth weight opposes the token's own embedding, so that no token
	// follows itself: Ollama cuts off a reply that repeats one.
	for high := 1; high < len(rows); high += 8 {
		rows[high] = rows[high]&^signBit | ^embeddings[high]&signBit
	}
	// With zero rows the special tokens never win, so greedy output is all text.
	clear(rows[:2*width*specialTokens])
	return rows
}

func (m *model) addNorm(name string) {
	m.addTensor(name, tensorF32, bytes.Repeat(appendFloat(nil, 1), width), width)
}

// float16s returns n float16 values of either sign, from 2^scale to twice that.
func (m *model) float16s(n, scale int) []byte {
	const signAndFraction, exponentBias = 0x83ff, 15
	b := make([]byte, 0, 2*n)
	for range n {
		b = le.AppendUint16(b, uint16(m.random.Uint32())&signAndFraction|uint16(exponentBias+scale)<<10)
	}
	return b
}
