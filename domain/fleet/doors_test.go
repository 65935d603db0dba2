package fleet_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
)

// Whoever has a transaction, a Core or a draft is past every check of rights.
func TestNothingUncheckedIsWithinAHandlersReach(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		if seen[of] {
			return
		}
		seen[of] = true
		name := of.Name()
		if strings.HasPrefix(of.PkgPath(), "rollcall/domain/fleet") && (name == "Core" || name == "Store" || name == "Draft" || strings.HasSuffix(name, "Tx")) {
			t.Errorf("%s leads to %s", path, of)
			return
		}
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			walk(path, of.Elem())
		case reflect.Func:
			for in := range of.Ins() {
				walk(path, in)
			}
			for out := range of.Outs() {
				walk(path, out)
			}
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(of) {
				if field.IsExported() {
					walk(path+"."+field.Name, field.Type)
				}
			}
		default:
		}
		if of.Kind() != reflect.Interface {
			of = reflect.PointerTo(of)
		}
		for method := range of.Methods() {
			walk(path+"."+method.Name, method.Type)
		}
	}
	walk("Service", reflect.TypeFor[fleet.Service]())
}

func TestEveryDoorRefusesAStranger(t *testing.T) {
	// These are the server's own work, which no request leads to.
	background := map[string]bool{"Run": true, "Advance": true, "Scrub": true}
	fleettest.Run(t, func(f *fleettest.Fleet) {
		service := reflect.ValueOf(f.Service)
		for i := range service.NumMethod() {
			name, door := service.Type().Method(i).Name, service.Method(i).Type()
			if background[name] || door.NumIn() == 0 || door.In(0) != reflect.TypeFor[context.Context]() {
				continue
			}
			arguments := []reflect.Value{reflect.ValueOf(f.T.Context())}
			for len(arguments) < door.NumIn() {
				arguments = append(arguments, reflect.Zero(door.In(len(arguments))))
			}
			call := service.Method(i).Call
			if door.IsVariadic() {
				call = service.Method(i).CallSlice
			}
			var err error
			for _, result := range call(arguments) {
				if result.Type().CanSeq2() && result.Kind() == reflect.Func { // a stream, which answers with its first item
					for _, result = range result.Seq2() {
						break
					}
				}
				err, _ = reflect.TypeAssert[error](result)
			}
			if !fault.Is(err, fault.Unauthenticated) {
				f.T.Errorf("%s answered a stranger with %v", name, err)
			}
		}
	})
}
