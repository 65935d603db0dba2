package edge_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/handlers/edge"
)

const patience = time.Minute

// pipes is a listener in memory, so that a test's clock can be simulated.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Accept() (net.Conn, error) {
	if connection, open := <-p; open {
		return connection, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	p <- server
	return client, nil
}

// withResponse gives a test the body that a handler writes, over each version of HTTP.
func withResponse(t *testing.T, handler http.HandlerFunc, test func(*testing.T, io.Reader)) {
	for _, version := range []string{"HTTP 1", "HTTP 2"} {
		t.Run(version, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener, protocols := make(pipes), new(http.Protocols)
				protocols.SetHTTP1(version == "HTTP 1")
				protocols.SetUnencryptedHTTP2(version == "HTTP 2")
				server := &http.Server{Handler: edge.DropStalled(patience)(handler), Protocols: protocols, ReadHeaderTimeout: patience}
				go func() { _ = server.Serve(listener) }() // until it is closed
				defer server.Close()
				client := &http.Client{Transport: &http.Transport{DialContext: listener.dial, Protocols: protocols}}
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://pipe.test/", nil)
				response, err := client.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				test(t, response.Body)
			})
		})
	}
}

// large is more than HTTP/2 sends ahead of its reader.
const large = 8 << 20

func TestAReaderThatStallsIsDropped(t *testing.T) {
	ended := make(chan error, 1)
	withResponse(t, func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(make([]byte, large))
		ended <- err
	}, func(t *testing.T, body io.Reader) {
		time.Sleep(patience + time.Second)
		if len(ended) == 0 || <-ended == nil {
			t.Error("the handler's write did not fail")
		}
		if _, err := io.Copy(io.Discard, body); err == nil {
			t.Error("the reader took a part for the whole")
		}
	})
}

func TestASlowReaderAndASilentStreamAreNotDropped(t *testing.T) {
	withResponse(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, large)) // the reader counts what arrives
		_ = http.NewResponseController(w).Flush()
		time.Sleep(100 * patience)
		_, _ = io.WriteString(w, "end")
	}, func(t *testing.T, body io.Reader) {
		for range 16 {
			time.Sleep(patience / 2)
			if _, err := io.CopyN(io.Discard, body, large/16); err != nil {
				t.Fatal(err)
			}
		}
		if rest, err := io.ReadAll(body); err != nil || string(rest) != "end" {
			t.Errorf("after the silence came %q, %v", rest, err)
		}
	})
}
