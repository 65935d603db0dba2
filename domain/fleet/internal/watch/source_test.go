package watch

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// emptyStore suits sources that read nothing from it.
type emptyStore struct{ state.Store }

func (emptyStore) View(_ context.Context, read func(state.Tx) error) error { return read(nil) }

// quietSource never has news. It keeps what it is asked to record.
type quietSource struct {
	label      string
	hangs      bool
	unprepared error
	recorded   []error
}

func (q *quietSource) name() string                            { return q.label }
func (*quietSource) timeout() time.Duration                    { return 25 * time.Second }
func (q *quietSource) prepare(context.Context, state.Tx) error { return q.unprepared }

func (q *quietSource) fetch(ctx context.Context) (*plans.Edit, error) {
	if q.hangs {
		<-ctx.Done()
	}
	return nil, ctx.Err()
}

func (q *quietSource) record(_ context.Context, failure error) error {
	q.recorded = append(q.recorded, failure)
	return nil
}

func TestEachSourceRecordsItsOwnOutcome(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		noSecret := errors.New("no such Secret")
		hanging := &quietSource{label: "hanging", hangs: true}
		broken := &quietSource{label: "broken", unprepared: noSecret}
		sound := &quietSource{label: "sound"}
		s := &Service{config: &state.Config{Store: emptyStore{}}}
		due := s.refreshing(func(context.Context, state.Tx) ([]source, error) { return []source{hanging, broken, sound}, nil })

		ctx, stop := context.WithCancel(t.Context())
		time.AfterFunc(35*time.Second, stop)
		pace.Tour(ctx, 10*time.Second, due, func(source string, err error) {
			if ctx.Err() == nil {
				t.Errorf("%s failed: %v", source, err)
			}
		})

		for src, want := range map[*quietSource][]error{
			hanging: {context.DeadlineExceeded}, // its second visit was cut short by the stop, which is not its fault
			broken:  {noSecret, noSecret, noSecret, noSecret},
			sound:   {nil, nil, nil, nil},
		} {
			if !slices.Equal(src.recorded, want) {
				t.Errorf("%s recorded %v, want %v", src.label, src.recorded, want)
			}
		}
	})
}
