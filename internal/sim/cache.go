package sim

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
)

const blockTokens = 16

// A prefixCache remembers whole blocks of prompts, each keyed by everything up
// to its end. When the recent blocks fill it, the older ones are forgotten.
type prefixCache struct {
	mu            sync.Mutex
	blocks        int
	seed          maphash.Seed
	recent, older map[uint64]bool
}

func newPrefixCache(tokens int) *prefixCache {
	c := &prefixCache{blocks: tokens / blockTokens, seed: maphash.MakeSeed()}
	c.flush()
	return c
}

// use stores a prompt and returns how many of its tokens were there already.
// The last token is never a hit: a model needs it to predict the next.
func (c *prefixCache) use(salt string, prompt []token) (cached int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := maphash.String(c.seed, salt)
	var buffer [8 + 4*blockTokens]byte
	for start := 0; start+blockTokens <= len(prompt) && c.blocks > 0; start += blockTokens {
		block := binary.LittleEndian.AppendUint64(buffer[:0], key)
		for _, t := range prompt[start : start+blockTokens] {
			block = binary.LittleEndian.AppendUint32(block, uint32(t))
		}
		key = maphash.Bytes(c.seed, block)
		unbroken := cached == start
		if unbroken && start+blockTokens < len(prompt) && (c.recent[key] || c.older[key]) {
			cached += blockTokens
		}
		if len(c.recent) >= c.blocks {
			clear(c.older)
			c.recent, c.older = c.older, c.recent
		}
		c.recent[key] = true
	}
	return cached
}

func (c *prefixCache) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent, c.older = map[uint64]bool{}, map[uint64]bool{}
}
