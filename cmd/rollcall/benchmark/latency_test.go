package benchmark

import (
	"net"
	"strconv"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost"
)

// moveAway puts a proxy before each host that delays every round trip, the handshake of TCP included.
func moveAway(b *testing.B, hosts []*sshhost.Host, roundTrip time.Duration) {
	for _, host := range hosts {
		listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", net.JoinHostPort(sshhost.Address, "0"))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { listener.Close() })
		go relay(listener, net.JoinHostPort(sshhost.Address, strconv.Itoa(host.Port)), roundTrip)
		host.Port = listener.Addr().(*net.TCPAddr).Port
	}
}

func relay(listener net.Listener, address string, roundTrip time.Duration) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			time.Sleep(roundTrip)
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				return
			}
			go delay(far, near, roundTrip/2)
			delay(near, far, roundTrip/2)
		}()
	}
}

// delay passes on each piece a while after it came. Many are under way at once, as on a long line.
func delay(to, from net.Conn, by time.Duration) {
	type piece struct {
		bytes []byte
		due   time.Time
	}
	underWay := make(chan piece, 1024)
	go func() {
		defer close(underWay)
		for {
			bytes := make([]byte, 32<<10)
			size, err := from.Read(bytes)
			if err != nil {
				return
			}
			underWay <- piece{bytes[:size], time.Now().Add(by)}
		}
	}()
	for next := range underWay {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.bytes) // either side may hang up
	}
	to.Close()
}
