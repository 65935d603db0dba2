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

// streamEnder has each upload and download end in exactly one packet. The daemon sends an empty one when its file
// is closed, which go-libvirt takes for the end. It then deadlocks on the real end of an upload, and never ends a download.
type streamEnder struct {
	net.Conn
	unread []byte
	// ended is the serial number of the last stream that did.
	ended int32
}

func (c *streamEnder) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		if err := c.readPacket(); err != nil {
			return 0, err
		}
	}
	count := copy(into, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}

func (c *streamEnder) readPacket() error {
	packet := make([]byte, emptyPacket)
	if _, err := io.ReadFull(c.Conn, packet); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(packet)
	if length < emptyPacket || length > largestPacket {
		return errors.New("this is not libvirt's protocol")
	}
	packet = append(packet, make([]byte, length-emptyPacket)...)
	if _, err := io.ReadFull(c.Conn, packet[emptyPacket:]); err != nil {
		return err
	}
	var header socket.Header
	if _, err := binary.Decode(packet[4:], binary.BigEndian, &header); err != nil {
		return err
	}
	switch {
	case header.Type != socket.Stream:
		c.unread = packet
	case header.Serial == c.ended:
	case header.Status != socket.StatusContinue:
		c.unread, c.ended = packet, header.Serial
	case length > emptyPacket:
		c.unread = packet
	case header.Procedure == downloadProcedure:
		binary.BigEndian.PutUint32(packet[emptyPacket-4:], socket.StatusOK)
		_, err := c.Write(packet)
		return err
	}
	return nil
}
