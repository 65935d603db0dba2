package blob_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rollcall/domain/blob"
)

type memory blob.Batch

func (m memory) Blobs(context.Context, []blob.Hash) (blob.Batch, error) { return blob.Batch(m), nil }

func TestContentComesBackWhole(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		content := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "unit"), rapid.IntRange(0, 20000).Draw(t, "times"))
		batch := blob.Batch{}
		got, err := blob.Read(t.Context(), memory(batch), batch.Put(content))
		if err != nil || !bytes.Equal(got, content) {
			t.Fatalf("read %d bytes (%v), want the %d that were put", len(got), err, len(content))
		}
	})
}

func TestAnInsertionAddsFewBytes(t *testing.T) {
	t.Parallel()
	var text []byte
	for i := range 100000 {
		text = fmt.Appendf(text, "    web-%d: {vars: {port: %d}}\n", i, i%97)
	}
	before, after := blob.Batch{}, blob.Batch{}
	before.Put(text)
	after.Put(bytes.Replace(text, []byte("    web-500:"), []byte("    new: {}\n    web-500:"), 1))
	added := 0
	for hash, content := range after {
		if before[hash] == nil {
			added += len(content)
		}
	}
	if added == 0 || added > 40<<10 {
		t.Errorf("one more line in %d bytes added %d, want at most 40 KiB", len(text), added)
	}
}

func TestDecodeKeepsTheOrderAndReportsEitherFailure(t *testing.T) {
	t.Parallel()
	batch := blob.Batch{}
	var hashes []blob.Hash
	var want []int
	for i := range 5000 {
		hashes, want = append(hashes, batch.Put(fmt.Append(nil, i%4000))), append(want, i%4000)
	}
	decode := func(hashes ...blob.Hash) ([]int, error) {
		return blob.Decode(t.Context(), memory(batch), hashes, func(content []byte) (int, error) { return strconv.Atoi(string(content)) })
	}
	if got, err := decode(hashes...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d numbers (%v), want those that were put, in order", len(got), err)
	}
	for hash, cause := range map[blob.Hash]string{"absent": "missing", batch.Put([]byte("ten")): "invalid syntax"} {
		if _, err := decode(append(hashes, hash)...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error that says %q", err, cause)
		}
	}
}
