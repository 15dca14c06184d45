"""Every word that participants see outside a study's own blocks. A study's [wording] table replaces any of them."""

from plaxium.study.fields import Label, Section


class Wording(Section):
    page_title: Label = "Reasoning study"
    go_on: Label = "Continue"
    progress: Label = "Progress"
    optional: Label = "optional"
    pilot: Label = "Trial version"
    preview: Label = "This is a preview. Accept the task to begin."
    right: Label = "Correct"
    wrong: Label = "Not correct"
    right_answer: Label = "The right answer:"
    box: Label = "Box"
    not_revealed: Label = "Not shown yet"
    reread: Label = "Read the instructions again"
    needs_script: Label = "Please turn on JavaScript: this study uses it to time its screens."
    old_browser: Label = (
        "This browser is too old to show the study properly. Please update it, or open the same link in a recent "
        "version of Chrome, Edge, Firefox or Safari."
    )
    saving: Label = "Saving… Please keep this page open."
    loading: Label = "Loading… Please keep this page open."
    reconnecting: Label = "Reconnecting… Please keep this page open. The study will carry on by itself."
    choose_answer: Label = "That answer was not one of the choices, so it was not saved. Please choose again."
    answer_needed: Label = "Please answer this question:"
    number_needed: Label = "Please give a number in this range:"
    slider_needed: Label = "Please choose a place on the line."
    slider_untouched: Label = "Click or tap the line"
    ticks_needed: Label = "Number to choose:"
    ranks_needed: Label = "Give each a different rank."
    left_side: Label = "Left"
    right_side: Label = "Right"
    answer_too_long: Label = "Please shorten your answer to this question:"
    answer_not_used: Label = (
        "That screen had already been answered, perhaps in another tab. The first answer stands, and the one that "
        "you just gave was not saved."
    )
    completion_code: Label = "Your completion code"
    leave: Label = "Finish and return"
    return_task: Label = "Please return this study on the site where you found it. That does not count against you."
    credit_follows: Label = "Your credit is being sent to SONA. Keep this code in case it does not arrive."
    withdraw: Label = "Withdraw my data"
    withdraw_warning: Label = "This deletes all of your answers and ends the study for you. It cannot be undone."
    withdraw_confirm: Label = "Yes, delete my answers"
    withdraw_cancel: Label = "No, go back"
    withdrawn_title: Label = "Your answers have been deleted"
    withdrawn: Label = "You have withdrawn from this study. Thank you for your time."
    declined_title: Label = "Thank you for your interest"
    declined: Label = "You chose not to take part, and nothing about you has been stored."
    failed_quiz_title: Label = "The study ends here"
    failed_quiz: Label = "Some of your answers about the instructions were not right, so we cannot go on. Thank you."
    screened_out_title: Label = "The study ends here"
    screened_out: Label = "Your answers show that this study is not meant for you. Thank you for your time."
    full_title: Label = "This study is not taking new participants"
    full: Label = "We are sorry: there is no place for you at the moment. Thank you for your interest."
    barred_title: Label = "You have taken part in a related study"
    barred: Label = "This study needs people who have not seen the task before. Thank you for your interest."
    consent_needed: Label = "Please press one of the buttons to say whether you agree to take part."
    agreed_earlier: Label = (
        "You have already agreed to take part, in another tab or visit, and your answers are stored. To have them "
        "deleted, withdraw from the study or ask the researcher."
    )
    returning_title: Label = "Have you been here before?"
    returning: Label = (
        "Somebody has already agreed to take part in this browser. Their answers are stored, unless they withdrew. "
        "If that was you, please continue: each person may take part only once."
    )
    returning_continue: Label = "That was me: continue"
    returning_new: Label = "I am a new participant"
    missing_id_title: Label = "This link is incomplete or broken"
    missing_id: Label = (
        "It does not say who you are, so we could not credit you. Please go back to the site where you found the "
        "study and open it from there. If this happens again, tell the researcher that this part of the link is "
        "missing, damaged or not filled in:"
    )
