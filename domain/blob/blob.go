// Package blob names content by its hash, and cuts long content where the
// content itself says, so that a small edit to a long text adds few blobs.
package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
)

// Hash names content.
type Hash string

// A blob's first byte says what the rest is.
const (
	leaf  = 'l' // the content
	index = 'i' // the hash of a list of the content's chunks
)

const (
	shortestChunk = 1 << 10
	longestChunk  = 12 << 10
	// boundaryBits gives chunks of about 4 KiB.
	boundaryBits = 12
)

// Batch is blobs that are waiting to be stored.
type Batch map[Hash][]byte

// Put adds content to the batch, and returns the hash to read it by.
func (b Batch) Put(content []byte) Hash {
	if len(content) <= longestChunk {
		return b.add(leaf, content)
	}
	var parts []Hash
	for chunk := range chunks(content) {
		parts = append(parts, b.add(leaf, chunk))
	}
	return b.add(index, []byte(b.PutList(parts)))
}

// PutList adds a list of hashes.
func (b Batch) PutList(hashes []Hash) Hash {
	var list []byte
	for _, hash := range hashes {
		list = append(append(list, hash...), '\n')
	}
	return b.Put(list)
}

func (b Batch) add(kind byte, content []byte) Hash {
	stored := slices.Concat([]byte{kind}, content)
	sum := sha256.Sum256(stored)
	hash := Hash(hex.EncodeToString(sum[:16]))
	b[hash] = stored
	return hash
}

// spread gives each byte a number that looks random. Changing it would cut stored texts in other places.
var spread = func() (table [256]uint64) {
	for char := range table {
		mixed := (uint64(char) + 1) * 0x9e3779b97f4a7c15
		table[char] = (mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9
	}
	return table
}()

func chunks(content []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(content) > 0 {
			size := firstChunk(content[:min(len(content), longestChunk)])
			if !yield(content[:size]) {
				return
			}
			content = content[size:]
		}
	}
}

// firstChunk ends where a rolling hash of the last 64 bytes starts with zeros.
func firstChunk(content []byte) (size int) {
	var rolling uint64
	for i := shortestChunk - 64; i < len(content); i++ {
		if rolling = rolling<<1 + spread[content[i]]; rolling>>(64-boundaryBits) == 0 && i+1 >= shortestChunk {
			return i + 1
		}
	}
	return len(content)
}

// Source holds stored blobs.
type Source interface {
	// Blobs returns those of the hashes that it has.
	Blobs(ctx context.Context, hashes []Hash) (Batch, error)
}

// Blobs makes a batch a Source.
func (b Batch) Blobs(context.Context, []Hash) (Batch, error) { return b, nil }

// Read returns the content of a hash.
func Read(ctx context.Context, source Source, hash Hash) ([]byte, error) {
	contents, err := ReadAll(ctx, source, []Hash{hash})
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// ReadList returns what PutList was given.
func ReadList(ctx context.Context, source Source, hash Hash) ([]Hash, error) {
	list, err := Read(ctx, source, hash)
	var hashes []Hash
	for line := range bytes.FieldsSeq(list) {
		hashes = append(hashes, Hash(line))
	}
	return hashes, err
}

// ReadAll returns the content of each hash, in order.
func ReadAll(ctx context.Context, source Source, hashes []Hash) ([][]byte, error) {
	found, err := source.Blobs(ctx, hashes)
	if err != nil {
		return nil, err
	}
	contents := make([][]byte, len(hashes))
	for i, hash := range hashes {
		switch stored := found[hash]; {
		case len(stored) == 0:
			return nil, fmt.Errorf("blob %q is missing from the database", hash)
		case stored[0] == leaf:
			contents[i] = stored[1:]
		default:
			if contents[i], err = join(ctx, source, Hash(stored[1:])); err != nil {
				return nil, err
			}
		}
	}
	return contents, nil
}

func join(ctx context.Context, source Source, list Hash) ([]byte, error) {
	parts, err := ReadList(ctx, source, list)
	if err != nil {
		return nil, err
	}
	contents, err := ReadAll(ctx, source, parts)
	return slices.Concat(contents...), err
}
