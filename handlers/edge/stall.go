package edge

import (
	"net/http"
	"time"
)

// longestWrite is what a client must read within the patience, however large the response.
const longestWrite = 64 << 10

// DropStalled cuts off a client that has stopped reading, so that it does not hold its response in memory for ever.
// Only the time that a write waits counts: a response may be silent, or go on, for as long as it likes.
func DropStalled(patience time.Duration) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			writer := &impatientWriter{ResponseWriter: w, control: http.NewResponseController(w), patience: patience}
			next.ServeHTTP(writer, r)
			writer.startClock() // for what the server still has in its buffer
		})
	}
}

type impatientWriter struct {
	http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
}

func (w *impatientWriter) startClock() {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.patience)) // if the connection is gone, the write says so
}

// stopClock is needed because HTTP/2 ends a stream at its deadline even if nothing is being written.
func (w *impatientWriter) stopClock() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w *impatientWriter) Write(content []byte) (written int, _ error) {
	for {
		w.startClock()
		count, err := w.ResponseWriter.Write(content[written:min(written+longestWrite, len(content))])
		written += count
		if err != nil {
			return written, err
		}
		if written == len(content) {
			w.stopClock()
			return written, nil
		}
	}
}

// Flush is what other middleware looks for. A failure ends the request's context.
func (w *impatientWriter) Flush() {
	w.startClock()
	if w.control.Flush() == nil {
		w.stopClock()
	}
}

func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
