"""What `Program.profile` returns: the compiler's choices beside the simulator's modelled times."""

from ascfuse.report.report import KernelFacts, KernelReport, Report, make_report

__all__ = ["KernelFacts", "KernelReport", "Report", "make_report"]
