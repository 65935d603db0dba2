package libvirt

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/digitalocean/go-libvirt/socket"
)

// recording is a connection on which the daemon has said everything already.
type recording struct {
	net.Conn
	said  io.Reader
	heard bytes.Buffer
}

func (r *recording) Read(into []byte) (int, error)  { return r.said.Read(into) }
func (r *recording) Write(sent []byte) (int, error) { return r.heard.Write(sent) }

func TestAStreamReachesTheLibraryInOrder(t *testing.T) {
	t.Parallel()
	packet := func(kind, status uint32, payload string) []byte {
		start := binary.BigEndian.AppendUint32(nil, uint32(emptyPacket+len(payload)))
		header, _ := binary.Append(start, binary.BigEndian, socket.Header{Procedure: downloadProcedure, Type: kind, Serial: 7, Status: status})
		return append(header, payload...)
	}
	reply, refusal := packet(socket.Reply, socket.StatusOK, ""), packet(socket.Reply, socket.StatusError, "no")
	data, closed := packet(socket.Stream, socket.StatusContinue, "data"), packet(socket.Stream, socket.StatusContinue, "")
	end, broken := packet(socket.Stream, socket.StatusOK, ""), packet(socket.Stream, socket.StatusError, "full")
	whole := slices.Concat(reply, data, end)
	for name, test := range map[string]struct{ said, passed, answered []byte }{
		"the reply first":  {slices.Concat(reply, data, closed, end), whole, end},
		"the reply second": {slices.Concat(data, reply, closed, end), whole, end},
		"the reply last":   {slices.Concat(data, closed, end, reply), whole, end},
		"two errors":       {slices.Concat(reply, broken, broken), slices.Concat(reply, broken), nil},
		"a refusal":        {slices.Concat(data, refusal, broken), refusal, nil},
	} {
		daemon := &recording{said: bytes.NewReader(test.said)}
		passed, err := io.ReadAll(&orderly{Conn: daemon})
		if !bytes.Equal(passed, test.passed) || !bytes.Equal(daemon.heard.Bytes(), test.answered) || err != nil {
			t.Errorf("%s: it passed %q, answered %q and gave %v", name, passed, daemon.heard.Bytes(), err)
		}
	}
}
