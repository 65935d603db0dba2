package web

import (
	"strings"

	"rollcall/domain/notification"
)

var deliveryLooks = map[notification.State]Look{
	notification.Pending:   {Warn, "clock", "Pending"},
	notification.Delivered: {Good, "circle-check", "Delivered"},
	notification.Abandoned: {Bad, "circle-x", "Given up"},
}

func eventsInWords(webhook notification.Webhook) string {
	var events []string
	for _, event := range notification.Events() {
		if webhook.Hears(event) {
			events = append(events, string(event))
		}
	}
	words := strings.Join(events, ", ")
	if len(webhook.Environments) > 0 {
		words += " in " + strings.Join(webhook.Environments, ", ")
	}
	return words
}
