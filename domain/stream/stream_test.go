package stream_test

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"rollcall/domain/stream"
)

const manyPieces = 200_000

func numbers(taken *atomic.Int64) (pieces stream.Pieces) {
	for i := range manyPieces {
		pieces.Add(func(out []byte) []byte {
			taken.Add(1)
			return append(strconv.AppendInt(out, int64(i), 10), '\n')
		})
	}
	return pieces
}

func TestPiecesAreWrittenInOrder(t *testing.T) {
	var text strings.Builder
	err := numbers(new(atomic.Int64)).Write(&text)
	lines := strings.Fields(text.String())
	if err != nil || len(lines) != manyPieces {
		t.Fatalf("got %d lines (%v), want %d", len(lines), err, manyPieces)
	}
	for i, line := range lines {
		if line != strconv.Itoa(i) {
			t.Fatalf("line %d is %s", i, line)
		}
	}
}

// The bubble also fails the test if a goroutine is left behind.
func TestASlowReaderHoldsTheWorkBackAndALostOneEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var taken atomic.Int64
		reader, writer := io.Pipe()
		ended := make(chan error)
		go func() { ended <- numbers(&taken).Write(writer) }()
		synctest.Wait()
		ahead := taken.Load()
		if ahead == 0 || ahead > manyPieces/2 {
			t.Errorf("%d of %d pieces were made before any was read", ahead, manyPieces)
		}
		reader.Close()
		if err := <-ended; !errors.Is(err, io.ErrClosedPipe) || taken.Load() != ahead {
			t.Errorf("got %v after %d more pieces", err, taken.Load()-ahead)
		}
	})
}

func TestTheStartCostsLittleOfTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var taken atomic.Int64
		start, err := stream.Output(numbers(&taken).Write).Start(5)
		if synctest.Wait(); start != "0\n1\n2" || err != nil || taken.Load() > manyPieces/2 {
			t.Errorf("got %q (%v) from %d pieces", start, err, taken.Load())
		}
		if whole, err := stream.Of([]byte("ab")).Start(5); whole != "ab" || err != nil {
			t.Errorf("got %q (%v), want all that there is", whole, err)
		}
	})
}
