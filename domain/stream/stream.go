// Package stream writes long output as it is made, so that it is never whole in memory.
package stream

import (
	"io"
	"slices"
	"sync"

	"rollcall/domain/parallel"
)

// piecesPerWrite makes a write about 50 kB of an inventory.
const piecesPerWrite = 50

// Output writes a file. Whatever could refuse it has been checked by the time that there
// is one, so a caller can commit to success, as a response must before its first byte.
type Output func(io.Writer) error

// Of returns content that is in memory already.
func Of(content []byte) Output {
	return func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	}
}

// Start returns at most the first so many bytes, and makes little more than those.
func (o Output) Start(most int) (string, error) {
	reader, writer := io.Pipe()
	defer reader.Close() // which stops the writer
	go func() { writer.CloseWithError(o(writer)) }()
	start, err := io.ReadAll(io.LimitReader(reader, int64(most)))
	return string(start), err
}

// Pieces are the steps that make a text. Each appends its part, and several may run at once.
type Pieces []func(out []byte) []byte

// Add adds a step.
func (p *Pieces) Add(step func(out []byte) []byte) { *p = append(*p, step) }

// AddText adds a part that needs no work.
func (p *Pieces) AddText(text string) {
	p.Add(func(out []byte) []byte { return append(out, text...) })
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Write is an Output. It takes the steps on every core, a little ahead of the writer.
func (p Pieces) Write(to io.Writer) error {
	for buffer := range parallel.Ahead(slices.Chunk(p, piecesPerWrite), Pieces.take) {
		if _, err := to.Write(*buffer); err != nil {
			return err
		}
		buffers.Put(buffer)
	}
	return nil
}

func (p Pieces) take() *[]byte {
	buffer := buffers.Get().(*[]byte)
	*buffer = (*buffer)[:0]
	for _, step := range p {
		*buffer = step(*buffer)
	}
	return buffer
}
