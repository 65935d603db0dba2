package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Cron is a schedule of five fields, or a shorthand such as @daily or @every 10m.
type Cron string

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cron) UnmarshalText(text []byte) error {
	schedule, err := Cron(text).parse()
	if err == nil && schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		err = errors.New("that date never comes")
	}
	if err != nil {
		return fmt.Errorf(`%.80q is not a schedule: %.200s; write minute, hour, day, month and weekday, such as "0 3 * * Sun"`, text, err.Error())
	}
	*c = Cron(text)
	return nil
}

func (c Cron) parse() (cron.Schedule, error) {
	if strings.Contains(string(c), "TZ=") {
		return nil, errors.New("the time zone belongs in timeZone")
	}
	fields := strings.Fields(string(c))
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	return cron.ParseStandard(strings.Join(fields, " "))
}

// untilSeven matches the weekday 7, and a range that ends with it.
var untilSeven = regexp.MustCompile(`^(?:0*([0-7])-)?0*7(?:/0*([1-9]\d?))?$`)

// sundayAsZero rewrites the weekday 7, which crontab knows and the library does not.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if numbers := untilSeven.FindStringSubmatch(part); numbers != nil {
			day, _ := strconv.Atoi(cmp.Or(numbers[1], "7"))
			step, _ := strconv.Atoi(cmp.Or(numbers[2], "1"))
			var days []string
			for ; day <= 7; day += step {
				days = append(days, strconv.Itoa(day%7))
			}
			parts[i] = strings.Join(days, ",")
		} else if name, isRange := strings.CutSuffix(part, "-7"); isRange {
			parts[i] = name + "-6,0"
		}
	}
	return strings.Join(parts, ",")
}

// Next returns the first run after a moment, or the zero time if there is none.
// A time that daylight saving skips runs at the jump, and one that it repeats runs once.
func (c Cron) Next(after time.Time, zone Zone) time.Time {
	schedule, err := c.parse()
	if err != nil {
		return time.Time{} // decoding has refused such a schedule
	}
	if interval, isInterval := schedule.(cron.ConstantDelaySchedule); isInterval {
		return interval.Next(after)
	}
	location := zone.Location()
	for shown := schedule.Next(wallClock(after.In(location))); !shown.IsZero(); shown = schedule.Next(shown) {
		if run := firstReaching(shown, location); run.After(after) {
			return run
		}
	}
	return time.Time{}
}
