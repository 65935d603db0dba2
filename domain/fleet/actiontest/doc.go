// Package actiontest tests what each action ships and does, through the real service.
package actiontest
