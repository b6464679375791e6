// Package setting lets a message name the setting that is its remedy, in the terms of whoever reads it.
//
// A Go program reads "raise NumRequests", which is a field of a plan. The screen command sets [Spell] once at
// start-up, and its users read "raise --num-requests". So no other library package knows of flags.
package setting

// A Name is a field of a plan or of some options. It prints as [Spell] writes it.
type Name string

// Spell writes a name for a message. Replace it before any other use of the library.
var Spell = func(name Name) string { return string(name) }

func (n Name) String() string { return Spell(n) }

// The settings of the server under test.
const (
	ABaseURL       Name = "A.BaseURL"
	AdminKey       Name = "AdminKey"
	APIKey         Name = "APIKey"
	BBaseURL       Name = "B.BaseURL"
	BaseURL        Name = "BaseURL"
	CACert         Name = "CACert"
	ExtraBody      Name = "ExtraBody"
	Header         Name = "Header"
	Insecure       Name = "Insecure"
	Model          Name = "Model"
	StartupTimeout Name = "StartupTimeout"
)

// The settings of a workload.
const (
	API          Name = "API"
	Arrival      Name = "Arrival"
	Batch        Name = "Batch"
	CacheHitRate Name = "CacheHitRate"
	Concurrency  Name = "Concurrency"
	CostPerHour  Name = "CostPerHour"
	Dataset      Name = "Dataset"
	Duration     Name = "Duration"
	FlushCache   Name = "FlushCache"
	IdleTimeout  Name = "IdleTimeout"
	IgnoreFields Name = "IgnoreFields"
	Image        Name = "Image"
	InputTokens  Name = "InputTokens"
	Like         Name = "Like"
	MaxInflight  Name = "MaxInflight"
	NoTag        Name = "NoTag"
	NumRequests  Name = "NumRequests"
	OutputTokens Name = "OutputTokens"
	PrefixGroups Name = "PrefixGroups"
	Prompt       Name = "Prompt"
	PromptKind   Name = "PromptKind"
	Rate         Name = "Rate"
	Repeat       Name = "Repeat"
	Seed         Name = "Seed"
	Shard        Name = "Shard"
	SharedPrefix Name = "SharedPrefix"
	SLO          Name = "SLO"
	Speed        Name = "Speed"
	StartAt      Name = "StartAt"
	Temperature  Name = "Temperature"
	Timeout      Name = "Timeout"
	TopP         Name = "TopP"
	Trace        Name = "Trace"
	TraceUnit    Name = "TraceUnit"
	Turns        Name = "Turns"
	Warmup       Name = "Warmup"
)

// The settings of a run, and of a verdict on it.
const (
	After      Name = "After"
	Attach     Name = "Attach"
	Attainment Name = "Attainment"
	Before     Name = "Before"
	Budget     Name = "Budget"
	Cases      Name = "Cases"
	Context    Name = "Context"
	Force      Name = "Force"
	Format     Name = "Format"
	Gate       Name = "Gate"
	InTurn     Name = "InTurn"
	Label      Name = "Label"
	Max        Name = "Max"
	Only       Name = "Only"
	Out        Name = "Out"
	Pin        Name = "Pin"
	Profile    Name = "Profile"
	Require    Name = "Require"
	Skip       Name = "Skip"
)
