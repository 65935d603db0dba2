package vsphere

import (
	"fmt"
	"net/http"

	"rollcall/domain/pool"
)

// frontDoor knows the answers of a vCenter's proxy while the service behind it is starting or has stopped.
type frontDoor struct{ *http.Transport }

// RoundTrip implements http.RoundTripper.
func (d frontDoor) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		_ = response.Body.Close() // the status says all
		return nil, pool.Away(fmt.Errorf("the vCenter answers %s", response.Status))
	default:
		return response, nil
	}
}
