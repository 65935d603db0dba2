package blob_test

import (
	"bytes"
	"context"
	"fmt"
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
