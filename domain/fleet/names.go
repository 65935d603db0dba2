package fleet

import (
	"rollcall/domain/fleet/internal/actions"
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// The types that the rooms take and give.
//
//nolint:revive // each is described where it is declared
type (
	AddressKey         = state.AddressKey
	AddressKeyTx       = state.AddressKeyTx
	Appointment        = state.Appointment
	Census             = state.Census
	Claim              = state.Claim
	CommitTx           = state.CommitTx
	Condition          = state.Condition
	Config             = state.Config
	DocumentTx         = state.DocumentTx
	EffectTx           = state.EffectTx
	Fact               = state.Fact
	FactTx             = state.FactTx
	Facts              = state.Facts
	Frozen             = state.Frozen
	GuardTx            = state.GuardTx
	Head               = state.Head
	HistoryTx          = state.HistoryTx
	Hold               = state.Hold
	ImageReader        = state.ImageReader
	LeaseTx            = state.LeaseTx
	LogQuery           = state.LogQuery
	LogSearch          = state.LogSearch
	LogTx              = state.LogTx
	Machine            = state.Machine
	MachineState       = state.MachineState
	MachineTx          = state.MachineTx
	MaskingTx          = state.MaskingTx
	Member             = state.Member
	Move               = state.Move
	Mover              = state.Mover
	NodeSetTx          = state.NodeSetTx
	Order              = state.Order
	Outcome            = state.Outcome
	PoolTx             = state.PoolTx
	Prober             = state.Prober
	Profile            = state.Profile
	ProvisioningTx     = state.ProvisioningTx
	Reading            = state.Reading
	Record             = state.Record
	Referrer           = state.Referrer
	Repositories       = state.Repositories
	Retention          = state.Retention
	RetentionTx        = state.RetentionTx
	RolloutTx          = state.RolloutTx
	ScheduleTx         = state.ScheduleTx
	SealedFacts        = state.SealedFacts
	SealedWebhook      = state.SealedWebhook
	Search             = state.Search
	Snapshot           = state.Snapshot
	Status             = state.Status
	Store              = state.Store
	Survey             = state.Survey
	Suspension         = state.Suspension
	Tag                = state.Tag
	TagTx              = state.TagTx
	TriggerState       = state.TriggerState
	TriggerTx          = state.TriggerTx
	Tx                 = state.Tx
	Version            = state.Version
	VersionQuery       = state.VersionQuery
	Visit              = state.Visit
	WebhookTx          = state.WebhookTx
	Stored             = library.Stored
	Usage              = library.Usage
	Unread             = sources.Unread
	ImageCatalogue     = sources.ImageCatalogue
	RepositoryPruner   = sources.RepositoryPruner
	SourceStatus       = sources.SourceStatus
	Difference         = plans.Difference
	DocumentAction     = plans.DocumentAction
	DocumentChange     = plans.DocumentChange
	Edit               = plans.Edit
	MachinePlan        = plans.MachinePlan
	NewHost            = plans.NewHost
	NodeSetPlan        = plans.NodeSetPlan
	Outlook            = plans.Outlook
	Plan               = plans.Plan
	InventoryQuery     = machines.InventoryQuery
	MachineQuery       = machines.MachineQuery
	Provisioned        = machines.Provisioned
	SubnetUsage        = machines.SubnetUsage
	Unit               = machines.Unit
	FoundNames         = machines.FoundNames
	UsedName           = machines.UsedName
	CloudTest          = clouds.CloudTest
	CloudTrial         = clouds.CloudTrial
	PoolMember         = clouds.PoolMember
	PoolStatus         = clouds.PoolStatus
	Decision           = decisions.Decision
	Intent             = decisions.Intent
	RehearsalRequest   = decisions.RehearsalRequest
	Promotion          = decisions.Promotion
	PromotedInput      = plans.PromotedInput
	InputVersion       = inputs.Version
	SharedInput        = decisions.SharedInput
	Runnable           = decisions.Runnable
	Shipment           = decisions.Shipment
	ImageTriggerStatus = rollouts.ImageTriggerStatus
	Progress           = rollouts.Progress
	Stall              = rollouts.Stall
	TriggerStatus      = rollouts.TriggerStatus
	Request            = actions.Request
	RollbackRequest    = actions.RollbackRequest
	Selection          = actions.Selection
	StartedRehearsal   = actions.StartedRehearsal
)

// The constants of those types, and the limits that callers need.
const (
	ByAddress       = state.ByAddress
	ByName          = state.ByName
	ByNodeSet       = state.ByNodeSet
	ByState         = state.ByState
	FactPrefix      = state.FactPrefix
	Failed          = state.Failed
	Fresh           = state.Fresh
	IsCurrent       = state.IsCurrent
	IsDrifted       = state.IsDrifted
	IsHeld          = state.IsHeld
	IsOutdated      = state.IsOutdated
	IsUnreachable   = state.IsUnreachable
	Ready           = state.Ready
	Retiring        = state.Retiring
	Unreachable     = state.Unreachable
	ViaDocument     = state.ViaDocument
	ViaRegistry     = state.ViaRegistry
	ViaRequest      = state.ViaRequest
	SystemName      = permit.SystemName
	Created         = plans.Created
	Deleted         = plans.Deleted
	Updated         = plans.Updated
	MostFreeCounted = machines.MostFreeCounted
)

// ErrNoAccess answers for a machine that the caller may not read, whether or not it exists.
var ErrNoAccess = machines.ErrNoAccess

// IsMachineToken reports whether a token is meant for AsMachine.
func IsMachineToken(token string) bool { return machines.IsMachineToken(token) }

// MachineStates returns every state.
func MachineStates() []MachineState { return state.MachineStates() }
