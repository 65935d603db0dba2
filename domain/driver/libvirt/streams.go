package libvirt

import (
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/digitalocean/go-libvirt/socket"
)

const (
	// A packet is its length, a header and a payload.
	emptyPacket, largestPacket = 4 + 24, 4 + 32<<20
	downloadProcedure          = 209
)

// orderly gives go-libvirt an upload or a download as it expects one: the call's reply, the data, and exactly one end. On anything
// else it loses data and deadlocks. But the daemon may send data ahead of the reply, and sends an empty packet before the end.
// It is for a connection that makes one call at a time.
type orderly struct {
	net.Conn
	// early is what waits for its reply.
	unread, early []byte
	// replied and ended are the serial numbers of the last calls that were.
	replied, ended int32
}

func (c *orderly) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		if err := c.readPacket(); err != nil {
			return 0, err
		}
	}
	count := copy(into, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}

func (c *orderly) readPacket() error {
	var start [emptyPacket]byte
	if _, err := io.ReadFull(c.Conn, start[:]); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(start[:])
	if length < emptyPacket || length > largestPacket {
		return errors.New("this is not libvirt's protocol")
	}
	packet := append(start[:], make([]byte, length-emptyPacket)...)
	if _, err := io.ReadFull(c.Conn, packet[emptyPacket:]); err != nil {
		return err
	}
	var header socket.Header
	if _, err := binary.Decode(packet[4:], binary.BigEndian, &header); err != nil {
		return err
	}
	switch {
	case header.Type == socket.Reply:
		if header.Status == socket.StatusOK {
			packet = append(packet, c.early...)
		} else {
			c.ended = header.Serial
		}
		c.unread, c.early, c.replied = packet, nil, header.Serial
	case header.Type != socket.Stream, header.Serial <= c.ended: // nobody waits for these
	case header.Status != socket.StatusContinue:
		c.ended = header.Serial
		c.pass(header, packet)
	case length > emptyPacket:
		c.pass(header, packet)
	case header.Procedure == downloadProcedure: // which the daemon keeps open until it is told to end it
		binary.BigEndian.PutUint32(packet[emptyPacket-4:], socket.StatusOK)
		_, err := c.Write(packet)
		return err
	}
	return nil
}

func (c *orderly) pass(header socket.Header, packet []byte) {
	if header.Serial == c.replied {
		c.unread = packet
	} else {
		c.early = append(c.early, packet...)
	}
}
